//! MySQL's values as the cells of a block.

use chrono::{NaiveDate, NaiveDateTime};
use mysql_async::Value;

use crate::database::block::BlockWriter;

pub(super) const DAY_MICROS: i64 = 86_400_000_000;

/// Whole numbers and times take eight bytes. Decimals, like text, stay as they were sent.
#[inline]
pub(super) fn pack(value: &Value, block: &mut BlockWriter) {
    match *value {
        Value::NULL => block.push(None),
        Value::Bytes(ref bytes) => block.push(Some(bytes)),
        Value::Int(number) => block.push(Some(&number.to_le_bytes())),
        Value::UInt(number) => block.push(Some(&number.to_le_bytes())),
        Value::Float(number) => block.push(Some(&number.to_le_bytes())),
        Value::Double(number) => block.push(Some(&number.to_le_bytes())),
        Value::Date(year, month, day, hour, minute, second, micros) => {
            let ([y0, y1], [m0, m1, m2, m3]) = (year.to_le_bytes(), micros.to_le_bytes());
            block.push(Some(&[y0, y1, month, day, hour, minute, second, m0, m1, m2, m3]));
        }
        Value::Time(is_negative, days, hours, minutes, seconds, micros) => {
            let seconds = (i64::from(hours) * 60 + i64::from(minutes)) * 60 + i64::from(seconds);
            let length = i64::from(days) * DAY_MICROS + seconds * 1_000_000 + i64::from(micros);
            block.push(Some(&(if is_negative { -length } else { length }).to_le_bytes()));
        }
    }
}

#[inline]
pub(super) fn integer(cell: &[u8]) -> Option<i64> {
    cell.try_into().ok().map(i64::from_le_bytes)
}

/// The fields of a date and time. MySQL lets them be zero, or name a day that does not exist.
pub(super) struct Fields {
    year: u16,
    /// From the month to the second.
    parts: [u32; 5],
    micros: u32,
}

impl Fields {
    #[inline]
    pub fn new(cell: &[u8]) -> Option<Self> {
        let [y0, y1, parts @ .., m0, m1, m2, m3]: [u8; 11] = cell.try_into().ok()?;
        Some(Self {
            year: u16::from_le_bytes([y0, y1]),
            parts: parts.map(u32::from),
            micros: u32::from_le_bytes([m0, m1, m2, m3]),
        })
    }

    #[inline]
    pub fn date(&self) -> Option<NaiveDate> {
        NaiveDate::from_ymd_opt(self.year.into(), self.parts[0], self.parts[1])
    }

    pub fn moment(&self) -> Option<NaiveDateTime> {
        let [.., hour, minute, second] = self.parts;
        self.date()?.and_hms_micro_opt(hour, minute, second, self.micros)
    }

    pub fn date_text(&self) -> String {
        format!("{:04}-{:02}-{:02}", self.year, self.parts[0], self.parts[1])
    }

    /// With `places` decimals of a second, as the server's client shows it.
    pub fn moment_text(&self, places: usize) -> String {
        let [.., hour, minute, second] = self.parts;
        let fraction = if places == 0 { String::new() } else { format!(".{:.places$}", format!("{:06}", self.micros)) };
        format!("{} {hour:02}:{minute:02}:{second:02}{fraction}", self.date_text())
    }
}
