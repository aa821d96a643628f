//! Exact numbers of up to 76 digits.

use std::{cmp::Ordering, fmt, str::FromStr, sync::LazyLock};

use bigdecimal::{BigDecimal, RoundingMode, num_bigint::BigInt};
use datafusion::arrow::datatypes::{DataType, i256};

use crate::refusal::{OrRefuse, Refusal, Result, refuse};

pub const NARROW_DIGITS: u8 = 38;
pub const WIDE_DIGITS: u8 = 76;
/// The places that are kept of a result which may never end.
pub const LOOSE_SCALE: i8 = 36;
pub const LOOSE: DataType = DataType::Decimal256(WIDE_DIGITS, LOOSE_SCALE);
/// With more places than this, 38 digits leave too few for the whole part.
const MAX_NARROW_SCALE: i8 = 18;
/// Leaves a number that meets such a literal 26 digits for its whole part.
const MAX_LITERAL_SCALE: i64 = 50;
/// PostgreSQL gives a quotient at least this many significant digits.
const QUOTIENT_DIGITS: i32 = 16;

pub const OVERFLOW: &str = "a number overflows its type; round a part of the expression, or cast it to float";
pub const BY_ZERO: &str = "division by zero; write `a / nullif(b, 0)` to get an empty cell there";

static POWERS: LazyLock<Vec<i256>> =
    LazyLock::new(|| std::iter::successors(Some(i256::ONE), |power| power.checked_mul(10.into())).collect());

/// The digits and scale that a type of number holds.
pub fn size_of(storage: &DataType) -> (u8, i8) {
    match storage {
        DataType::Decimal128(digits, scale) | DataType::Decimal256(digits, scale) => (*digits, *scale),
        DataType::UInt64 => (20, 0),
        _ => (19, 0),
    }
}

/// The type for numbers with this many digits before and after the point. Past its size, each value is checked.
pub fn storage(whole: i32, scale: i8, is_wide: bool) -> DataType {
    let digits = (whole.max(0) + i32::from(scale)).max(1);
    if digits <= NARROW_DIGITS.into() || (scale <= MAX_NARROW_SCALE && !is_wide) {
        DataType::Decimal128(digits.min(NARROW_DIGITS.into()) as u8, scale)
    } else {
        DataType::Decimal256(WIDE_DIGITS, scale)
    }
}

pub fn whole_digits(storage: &DataType) -> i32 {
    let (digits, scale) = size_of(storage);
    i32::from(digits) - i32::from(scale)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    HalfAway,
    TowardZero,
    Down,
    Up,
}

#[derive(Clone, Copy, Debug)]
pub struct Decimal {
    pub units: i256,
    pub scale: i8,
}

fn power(exponent: i32) -> Option<i256> {
    POWERS.get(usize::try_from(exponent).ok()?).copied()
}

/// `divisor` is positive.
#[inline]
fn divide(dividend: i256, divisor: i256, rounding: Rounding) -> i256 {
    let quotient = match (dividend.to_i128(), divisor.to_i128()) {
        (Some(dividend), Some(divisor)) => i256::from_i128(dividend / divisor),
        _ => dividend.wrapping_div(divisor),
    };
    let rest = dividend.wrapping_sub(quotient.wrapping_mul(divisor));
    let goes_away = match rounding {
        Rounding::HalfAway => rest.wrapping_abs() >= divisor.wrapping_sub(rest.wrapping_abs()),
        Rounding::TowardZero => false,
        Rounding::Down => rest.is_negative(),
        Rounding::Up => rest.is_positive(),
    };
    if goes_away { quotient.wrapping_add(rest.signum()) } else { quotient }
}

impl Decimal {
    #[inline]
    pub fn new(units: i256, scale: i8) -> Self {
        Self { units, scale }
    }

    pub fn is_zero(self) -> bool {
        self.units == i256::ZERO
    }

    pub fn digits(self) -> i32 {
        POWERS.partition_point(|power| *power <= self.units.wrapping_abs()) as i32
    }

    /// `places` may be negative, to round to tens or hundreds.
    #[inline]
    pub fn rounded(self, places: i64, rounding: Rounding) -> Result<Self> {
        if places >= self.scale.into() {
            return Ok(self);
        }
        let places = places.max(-i64::from(WIDE_DIGITS)) as i8;
        let units = power(i32::from(self.scale) - i32::from(places)).map(|unit| divide(self.units, unit, rounding));
        let rounded = Self::new(units.unwrap_or(i256::ZERO), places);
        if places < 0 { Ok(Self::new(rounded.units_at(0)?, 0)) } else { Ok(rounded) }
    }

    #[inline]
    fn units_at(self, scale: i8) -> Result<i256> {
        match scale.cmp(&self.scale) {
            Ordering::Equal => Ok(self.units),
            Ordering::Less => Ok(self.rounded(scale.into(), Rounding::HalfAway)?.units),
            Ordering::Greater => {
                let factor = power(i32::from(scale) - i32::from(self.scale));
                factor.and_then(|factor| self.units.checked_mul(factor)).or_refuse(OVERFLOW)
            }
        }
    }

    /// The units of the nearest number of this size.
    #[inline]
    pub fn fitted(self, digits: u8, scale: i8) -> Result<i256> {
        Some(self.units_at(scale)?)
            .filter(|units| units.wrapping_abs() < POWERS[usize::from(digits)])
            .or_refuse(OVERFLOW)
    }

    pub fn to_integer(self) -> Result<i64> {
        self.units_at(0)?.to_i128().and_then(|whole| whole.try_into().ok()).or_refuse(OVERFLOW)
    }

    /// Without zeros at the end of the fraction.
    pub fn trimmed(mut self) -> Self {
        while self.scale > 0 && self.units.wrapping_rem(10.into()) == i256::ZERO {
            self = Self::new(self.units.wrapping_div(10.into()), self.scale - 1);
        }
        self
    }

    pub fn negated(self) -> Self {
        Self::new(self.units.wrapping_neg(), self.scale)
    }

    #[inline]
    fn aligned(self, other: Self) -> Result<(i256, i256, i8)> {
        let scale = self.scale.max(other.scale);
        Ok((self.units_at(scale)?, other.units_at(scale)?, scale))
    }

    pub fn plus(self, other: Self) -> Result<Self> {
        let (left, right, scale) = self.aligned(other)?;
        Ok(Self::new(left.checked_add(right).or_refuse(OVERFLOW)?, scale))
    }

    pub fn times(self, other: Self) -> Result<Self> {
        match (self.units.checked_mul(other.units), self.scale.checked_add(other.scale)) {
            (Some(units), Some(scale)) => Ok(Self::new(units, scale)),
            _ => Self::from_big(&(self.to_big() * other.to_big())),
        }
    }

    pub fn remainder(self, divisor: Self) -> Result<Self> {
        let (dividend, divisor, scale) = self.aligned(divisor)?;
        Ok(Self::new(dividend.checked_rem(divisor).or_refuse(BY_ZERO)?, scale))
    }

    pub fn whole_quotient(self, divisor: Self) -> Result<Self> {
        let (dividend, divisor, _) = self.aligned(divisor)?;
        Ok(Self::new(dividend.checked_div(divisor).or_refuse(BY_ZERO)?, 0))
    }

    /// PostgreSQL counts in groups of four digits. This is the position and the value of the first group.
    fn leading_group(self) -> (i32, i256) {
        if self.is_zero() {
            return (0, i256::ZERO);
        }
        let position = (self.digits() - 1 - i32::from(self.scale)).div_euclid(4);
        let (size, shift) = (self.units.wrapping_abs(), 4 * position + i32::from(self.scale));
        let value = match power(shift) {
            Some(unit) => divide(size, unit, Rounding::TowardZero),
            None => size.wrapping_mul(POWERS[shift.unsigned_abs() as usize]),
        };
        (position, value)
    }

    /// The places at which PostgreSQL rounds this quotient.
    pub fn quotient_places(self, divisor: Self) -> i8 {
        let ((position, value), (divisor_position, divisor_value)) = (self.leading_group(), divisor.leading_group());
        let position = position - divisor_position - i32::from(value <= divisor_value);
        ((QUOTIENT_DIGITS - 4 * position).clamp(0, LOOSE_SCALE.into()) as i8).max(self.scale).max(divisor.scale)
    }

    pub fn divided(self, divisor: Self) -> Result<Self> {
        if divisor.is_zero() {
            refuse!("{BY_ZERO}");
        }
        let scale = self.quotient_places(divisor);
        let shift = i32::from(scale) - i32::from(self.scale) + i32::from(divisor.scale);
        let Some(dividend) = power(shift).and_then(|factor| self.units.checked_mul(factor)) else {
            return Self::from_big(&(self.to_big() / divisor.to_big()));
        };
        let units = divide(dividend, divisor.units.wrapping_abs(), Rounding::HalfAway);
        Ok(Self::new(units.wrapping_mul(divisor.units.signum()), scale))
    }

    pub fn to_big(self) -> BigDecimal {
        BigDecimal::new(BigInt::from_signed_bytes_le(&self.units.to_le_bytes()), self.scale.into())
    }

    /// Rounds to [`LOOSE_SCALE`] if it has more places.
    pub fn from_big(number: &BigDecimal) -> Result<Self> {
        let magnitude = number.order_of_magnitude();
        if magnitude >= WIDE_DIGITS.into() {
            refuse!("{OVERFLOW}");
        } else if magnitude < -i64::from(WIDE_DIGITS) {
            return Ok(Self::new(i256::ZERO, LOOSE_SCALE));
        }
        let scale = number.fractional_digit_count().clamp(0, LOOSE_SCALE.into());
        let (units, _) = number.with_scale_round(scale, RoundingMode::HalfUp).into_bigint_and_scale();
        Ok(Self::new(i256::from_string(&units.to_string()).or_refuse(OVERFLOW)?, scale as i8))
    }

    /// `None` if it has too many digits to hold.
    pub fn exactly(number: &BigDecimal) -> Option<Self> {
        let scale = number.fractional_digit_count().max(0);
        (scale <= MAX_LITERAL_SCALE && number.order_of_magnitude().max(0) + scale < WIDE_DIGITS.into()).then_some(())?;
        Some(Self::new(
            i256::from_string(&number.with_scale(scale).into_bigint_and_scale().0.to_string())?,
            scale as i8,
        ))
    }

    /// The nearest float.
    pub fn to_float(self) -> f64 {
        // Where both are floats exactly, one division rounds correctly.
        match self.units.to_i128().filter(|units| units.unsigned_abs() < 1 << 53 && (0..=22).contains(&self.scale)) {
            Some(units) => units as f64 / POWERS[self.scale as usize].as_i128() as f64,
            None => format!("{}e{}", self.units, -i32::from(self.scale)).parse().unwrap_or(f64::NAN),
        }
    }

    /// Keeps this many significant digits.
    pub fn from_float(number: f64, digits: usize) -> Result<Self> {
        if !number.is_finite() {
            refuse!("{number} is not an exact number; leave such rows out, or keep the value a float");
        }
        Ok(format!("{number:.*e}", digits - 1).parse::<Self>()?.trimmed())
    }

    /// As text, with exactly this many places.
    pub fn with_places(self, places: i64) -> Result<String> {
        let rounded = self.rounded(places, Rounding::HalfAway)?;
        let missing = (places.min(1000) - i64::from(rounded.scale)).max(0) as usize;
        let point = if rounded.scale == 0 && missing > 0 { "." } else { "" };
        Ok(format!("{rounded}{point}{}", "0".repeat(missing)))
    }
}

impl From<i64> for Decimal {
    #[inline]
    fn from(whole: i64) -> Self {
        Self::new(whole.into(), 0)
    }
}

impl FromStr for Decimal {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self> {
        let is_plain = text.trim().bytes().all(|byte| byte.is_ascii_digit() || b"+-.eE".contains(&byte));
        match text.trim().parse().ok().filter(|_| is_plain && text.len() < 2000) {
            Some(number) => Self::from_big(&number),
            None => refuse!("'{text:.60}' is not a number; clean it first, as with `nullif` or `replace`"),
        }
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (sign, scale) = (if self.units.is_negative() { "-" } else { "" }, self.scale.max(0) as usize);
        let digits = format!("{:0>width$}", self.units.wrapping_abs().to_string(), width = scale + 1);
        let (whole, fraction) = digits.split_at(digits.len() - scale);
        write!(f, "{sign}{whole}{}{fraction}", if scale > 0 { "." } else { "" })
    }
}
