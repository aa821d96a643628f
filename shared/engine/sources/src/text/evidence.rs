//! What the values of one column show about its type. Evidence from any two stretches can be merged.

mod measure;

use chrono::Timelike;
use reportq_catalog::table::DecimalMark;

use self::measure::Measures;
pub(super) use self::measure::is_measure;
use super::{
    Rules,
    date::{self, DateOrder, WrittenDate},
    grid::{Cell, Grid, Kind, Row, Span},
    number::{self, Plain, Spelled},
};

/// After this many words, and few of anything else, the rest of a grid cannot make the column anything but text.
const ENOUGH_WORDS: usize = 64;

/// A value and where it is, for a message.
#[derive(Clone, Debug)]
pub(super) struct Example {
    pub place: String,
    pub text: String,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Tally {
    pub count: usize,
    pub first: Option<Box<Example>>,
}

#[derive(Clone, Copy)]
struct SeenCell<'a> {
    grid: &'a Grid,
    row: Row,
    cell: Cell<'a>,
}

impl Tally {
    #[inline]
    fn add(&mut self, seen: SeenCell) {
        self.count += 1;
        if self.first.is_none() {
            self.keep(seen);
        }
    }

    #[cold]
    fn keep(&mut self, seen: SeenCell) {
        self.first =
            Some(Box::new(Example { place: seen.grid.place(seen.row.at), text: format!("{:.60}", seen.cell.text) }));
    }

    fn merge(&mut self, later: Self) {
        self.count += later.count;
        self.first = self.first.take().or(later.first);
    }
}

/// The column's numbers under one decimal mark.
#[derive(Clone, Debug, Default)]
pub(super) struct Fit {
    pub whole: usize,
    pub scale: usize,
    /// A bit for each number of decimal places that occurs.
    scales: u64,
    /// Some number's decimal places end in a zero.
    is_padded: bool,
    pub significant: usize,
    pub is_beyond_integer: bool,
    pub is_rough: bool,
    pub sum: f64,
    pub misfits: Tally,
}

impl Fit {
    /// Whether one value may be written with more and with fewer zeros, as `1.10` and `1.1` are.
    pub fn has_uneven_zeros(&self) -> bool {
        self.is_padded && self.scales.count_ones() > 1
    }

    #[inline]
    fn add_plain(&mut self, number: Plain) {
        self.is_padded |= number.is_padded();
        self.add_sum(number.mantissa as f64, number.whole, number.scale);
    }

    /// Of mantissas that have one scale, and at most so many whole digits.
    #[inline]
    fn add_sum(&mut self, mantissas: f64, whole: usize, scale: usize) {
        const TENTHS: [f64; 18] = {
            let (mut tenths, mut at) = ([1.0; 18], 1);
            while at < tenths.len() {
                tenths[at] = tenths[at - 1] / 10.0;
                at += 1;
            }
            tenths
        };
        self.whole = self.whole.max(whole);
        self.scale = self.scale.max(scale);
        self.scales |= 1 << scale;
        self.significant = self.significant.max(whole + scale);
        self.sum += mantissas * TENTHS[scale];
    }

    fn add(&mut self, number: Option<&Spelled>, seen: SeenCell) {
        let Some(number) = number else { return self.misfits.add(seen) };
        self.whole = self.whole.max(number.whole.len());
        self.scale = self.scale.max(number.fraction.len());
        self.scales |= 1 << number.fraction.len().min(63);
        self.is_padded |= number.fraction.ends_with('0');
        self.significant = self.significant.max(number.significant_digits());
        self.is_beyond_integer |= number.scaled(0).is_none_or(|whole| i64::try_from(whole).is_err());
        self.is_rough |= number.is_rough;
        self.sum += number.float();
    }

    fn merge(&mut self, later: Self) {
        self.whole = self.whole.max(later.whole);
        self.scale = self.scale.max(later.scale);
        self.scales |= later.scales;
        self.is_padded |= later.is_padded;
        self.significant = self.significant.max(later.significant);
        self.is_beyond_integer |= later.is_beyond_integer;
        self.is_rough |= later.is_rough;
        self.sum += later.sum;
        self.misfits.merge(later.misfits);
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Numbers {
    pub all: Tally,
    pub with_point: Fit,
    pub with_comma: Fit,
    pub two_ways: Tally,
    /// Like `1.234` or `1,234`, in a file that gives no reason to doubt that its mark is the point.
    plain_points: Tally,
    /// How many have five whole digits, as a spreadsheet's days from 1982 to 2064 do.
    pub serials: usize,
    pub codes: usize,
    /// One is like `007`, `+7`, `$7` or `1,000`. As a key, that may not be the same as its plain digits.
    pub has_other_spelling: bool,
    pub spaced: usize,
    /// How many are like `2e3`.
    pub bare_exponents: usize,
    /// One is like `2E3`, which no program writes for a number.
    pub has_bare_capital: bool,
    /// A bit for the length of each one's text, and the lowest for a minus sign.
    lengths: u64,
    /// How many were JSON strings.
    pub quoted: usize,
    pub currencies: Vec<char>,
}

impl Numbers {
    pub fn fit(&self, mark: DecimalMark) -> &Fit {
        if mark == DecimalMark::Point { &self.with_point } else { &self.with_comma }
    }

    /// Then, as text, they sort as their values do.
    pub fn have_one_length(&self) -> bool {
        self.lengths.count_ones() == 1
            && self.with_point.scale + self.with_comma.scale == 0
            && self.currencies.len() < 2
    }

    #[inline(always)]
    fn count(&mut self, seen: SeenCell) {
        self.all.add(seen);
        // It matters only if all of them are.
        if self.serials + 1 == self.all.count {
            self.serials += usize::from(matches!(
                seen.cell.text.as_bytes(),
                [b'3'..=b'5', _, _, _, _] | [b'3'..=b'5', _, _, _, _, b'.' | b',', ..]
            ));
        }
        self.quoted += usize::from(seen.cell.kind == Kind::String);
        self.lengths |= 1 << seen.cell.text.len().min(63) | u64::from(seen.cell.text.starts_with(['-', '(']));
    }

    #[inline(always)]
    fn add_plain(&mut self, number: Plain, seen: SeenCell) {
        self.count(seen);
        self.with_point.add_plain(number);
        if number.scale == 0 || seen.cell.kind == Kind::Number {
            self.with_comma.add_plain(number);
        } else if number.scale == 3 && number.whole <= 3 && number.mantissa.abs() >= 1000 {
            self.with_comma.add_plain(Plain { whole: number.whole + 3, scale: 0, ..number });
            let tally = if seen.grid.origin.points_may_group { &mut self.two_ways } else { &mut self.plain_points };
            tally.add(seen);
        } else {
            self.with_comma.misfits.add(seen);
        }
    }

    /// Adds the plain numbers that follow `first` and have its scale, all at once, and says how many there were.
    fn add_alike(&mut self, first: Plain, seen: SeenCell, followers: impl Iterator<Item = Span>) -> usize {
        // Each of these needs a look of its own.
        if first.scale == 3 || self.serials == self.all.count {
            return 0;
        }
        let (mut count, mut sum, mut whole, mut lengths) = (0, 0_i128, 0, 0);
        for span in followers.take_while(|span| span.kind == seen.cell.kind) {
            let text = seen.grid.bytes(span);
            let Some(number) = number::plain(text, b'.').filter(|number| number.scale == first.scale) else { break };
            (count, sum, whole) = (count + 1, sum + i128::from(number.mantissa), whole.max(number.whole));
            lengths |= 1 << text.len() | u64::from(text[0] == b'-');
            self.with_point.is_padded |= number.is_padded();
        }
        self.all.count += count;
        self.quoted += if seen.cell.kind == Kind::String { count } else { 0 };
        self.lengths |= lengths;
        self.with_point.add_sum(sum as f64, whole, first.scale);
        match first.scale == 0 || seen.cell.kind == Kind::Number {
            true => self.with_comma.add_sum(sum as f64, whole, first.scale),
            false => self.with_comma.misfits.count += count,
        }
        count
    }

    /// False if the cell is no number under either mark.
    fn add_spelled(&mut self, seen: SeenCell) -> bool {
        let text = seen.cell.text;
        if let Some(number) = number::plain(text, b',').filter(|number| number.scale != 3) {
            self.count(seen);
            self.with_comma.add_plain(number);
            self.with_point.misfits.add(seen);
            return true;
        }
        let (point, comma) = match seen.cell.kind {
            Kind::Number => (Spelled::stored(text), Spelled::stored(text)),
            _ => (Spelled::read(text, DecimalMark::Point), Spelled::read(text, DecimalMark::Comma)),
        };
        let Some(either) = point.as_ref().or(comma.as_ref()) else { return false };
        self.count(seen);
        self.codes += usize::from(either.is_code);
        let is_only_digits = text.strip_prefix('-').unwrap_or(text).bytes().all(|byte| byte.is_ascii_digit());
        self.has_other_spelling |=
            either.is_code || text == "-0" || !(is_only_digits || seen.cell.kind == Kind::Number);
        self.spaced += usize::from(either.is_spaced);
        self.bare_exponents += usize::from(either.bare_exponent.is_some());
        self.has_bare_capital |= either.bare_exponent == Some('E');
        self.add_currencies(either.currency);
        let origin = &seen.grid.origin;
        let is_doubtful = if text.contains(',') { !origin.commas_group } else { origin.points_may_group };
        if is_doubtful && point.is_some() && comma.is_some() && point != comma {
            self.two_ways.add(seen);
        } else if text.contains(',') && point.is_some() && comma.is_some() {
            self.plain_points.add(seen);
        }
        self.with_point.add(point.as_ref(), seen);
        self.with_comma.add(comma.as_ref(), seen);
        true
    }

    /// Another file's decimal commas must not turn this file's `1.234` into a thousand and more.
    pub fn end_file(&mut self) {
        let plain_points = std::mem::take(&mut self.plain_points);
        if self.with_point.misfits.count == 0 {
            self.with_comma.misfits.merge(plain_points);
        }
    }

    fn add_currencies(&mut self, currencies: impl IntoIterator<Item = char>) {
        for currency in currencies {
            if !self.currencies.contains(&currency) {
                self.currencies.push(currency);
            }
        }
    }

    fn merge(&mut self, later: Self) {
        self.all.merge(later.all);
        self.with_point.merge(later.with_point);
        self.with_comma.merge(later.with_comma);
        self.two_ways.merge(later.two_ways);
        self.plain_points.merge(later.plain_points);
        self.serials += later.serials;
        self.codes += later.codes;
        self.has_other_spelling |= later.has_other_spelling;
        self.spaced += later.spaced;
        self.bare_exponents += later.bare_exponents;
        self.has_bare_capital |= later.has_bare_capital;
        self.lengths |= later.lengths;
        self.quoted += later.quoted;
        self.add_currencies(later.currencies);
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Dates {
    pub all: Tally,
    pub not_day_first: Tally,
    pub not_month_first: Tally,
    pub two_ways: Tally,
    pub short_years: Tally,
    pub with_offset: Tally,
    /// Dates in another spelling than `date_format` gives.
    pub off_format: Tally,
    pub has_times: bool,
    pub has_nanos: bool,
}

impl Dates {
    fn add(&mut self, date: WrittenDate, seen: SeenCell) {
        self.has_times |= date.time.is_some();
        self.has_nanos |= date.time.is_some_and(|time| time.nanosecond() % 1000 != 0);
        let findings = [
            (true, &mut self.all),
            (date.date(DateOrder::DayFirst).is_none(), &mut self.not_day_first),
            (date.date(DateOrder::MonthFirst).is_none(), &mut self.not_month_first),
            (date.has_two_readings(), &mut self.two_ways),
            (date.has_short_year, &mut self.short_years),
            (date.offset.is_some(), &mut self.with_offset),
        ];
        findings.into_iter().filter(|(applies, _)| *applies).for_each(|(_, tally)| tally.add(seen));
    }

    fn merge(&mut self, later: Self) {
        self.all.merge(later.all);
        self.not_day_first.merge(later.not_day_first);
        self.not_month_first.merge(later.not_month_first);
        self.two_ways.merge(later.two_ways);
        self.short_years.merge(later.short_years);
        self.with_offset.merge(later.with_offset);
        self.off_format.merge(later.off_format);
        self.has_times |= later.has_times;
        self.has_nanos |= later.has_nanos;
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Evidence {
    pub numbers: Numbers,
    pub dates: Dates,
    pub words: Tally,
    pub booleans: Tally,
    pub non_finite: Tally,
    /// A spreadsheet's times and durations.
    pub clocks: Tally,
    pub has_durations: bool,
    /// Those among `words` that look like amounts or moments.
    pub measures: Measures,
    pub markers: usize,
    /// One of the markers is `#N/A`, which a failed lookup leaves in place of a value.
    pub has_failed_lookups: bool,
    /// A workbook's numbers that are too large to be sure of their last digits.
    pub rounded: Tally,
    /// An accent is stored apart from its letter. This is looked for only in a catalog that has tenants.
    pub has_loose_accents: bool,
}

impl Evidence {
    /// `expects_dates` lets `date_format` claim cells such as `20260131`, which are otherwise numbers.
    pub fn of(grid: &Grid, column: usize, expects_dates: bool, rules: &Rules) -> Self {
        let mut evidence = Self::default();
        let mut rest = &grid.rows[..];
        while let Some(&row) = rest.split_off_first() {
            let done = grid.rows.len() - rest.len() - 1;
            // Most cells are spelled as the one above them. One that is listed as a null might be too.
            let followers = if rules.lists_nulls() { &[] } else { rest }.iter().map(|row| grid.span(*row, column));
            let seen = SeenCell { grid, row, cell: grid.cell(row, column) };
            if rules.is_null(seen.cell) {
                continue;
            }
            let may_be_number = seen.cell.kind != Kind::Word && !expects_dates;
            if may_be_number && let Some(number) = number::plain(seen.cell.text, b'.') {
                evidence.numbers.add_plain(number, seen);
                rest = &rest[evidence.numbers.add_alike(number, seen, followers)..];
            } else if !rules.has_date_format() && date::iso_days(seen.cell.text).is_some() {
                let alike = followers.take_while(|span| date::iso_days(grid.bytes(*span)).is_some()).count();
                evidence.dates.all.add(seen);
                evidence.dates.all.count += alike;
                rest = &rest[alike..];
            } else {
                evidence.add_other(seen, may_be_number, rules);
                if evidence.words.count >= ENOUGH_WORDS && evidence.words.count * 4 > done * 3 {
                    evidence.add_as_words(grid, rest, column, rules);
                    break;
                }
            }
        }
        if grid.origin.holds_floats {
            let cells = grid.rows.iter().map(|&row| SeenCell { grid, row, cell: grid.cell(row, column) });
            let numbers = cells.filter(|seen| seen.cell.kind == Kind::Number);
            numbers
                .filter(|seen| number::is_beyond_exact_floats(seen.cell.text))
                .for_each(|seen| evidence.rounded.add(seen));
        }
        evidence
    }

    /// Only their order is still in doubt, and only if the rows so far gave cause.
    fn add_as_words(&mut self, grid: &Grid, rows: &[Row], column: usize, rules: &Rules) {
        if self.measures.all.count == 0 {
            self.words.count += rows.len();
            return;
        }
        let cells = rows.iter().map(|&row| SeenCell { grid, row, cell: grid.cell(row, column) });
        cells.filter(|seen| !rules.is_null(seen.cell)).for_each(|seen| self.add_word(seen));
    }

    fn add_word(&mut self, seen: SeenCell) {
        self.words.add(seen);
        if is_measure(seen.cell.text) {
            self.measures.all.add(seen);
            self.measures.note_shape(seen.cell.text);
        }
    }

    fn add_other(&mut self, seen: SeenCell, may_be_number: bool, rules: &Rules) {
        let Cell { text, kind } = seen.cell;
        if rules.is_marker(text) {
            self.markers += 1;
            self.has_failed_lookups |= text.trim().starts_with('#');
        } else if matches!(kind, Kind::Time | Kind::Duration) {
            self.clocks.add(seen);
            self.has_durations |= kind == Kind::Duration;
        } else if let Some(date) = rules.date(seen.cell).filter(|_| !may_be_number || !is_bare_number(text)) {
            self.dates.add(date, seen);
        } else if kind == Kind::Word {
            self.words.add(seen);
        } else if rules.has_date_format() && date::read(text, None).is_some() {
            self.dates.all.add(seen);
            self.dates.off_format.add(seen);
        } else if number::boolean(text).is_some() {
            self.booleans.add(seen);
        } else if number::non_finite(text).is_some() {
            self.non_finite.add(seen);
        } else if !self.numbers.add_spelled(seen) {
            self.add_word(seen);
        }
    }

    pub fn values(&self) -> usize {
        self.numbers.all.count
            + self.dates.all.count
            + self.words.count
            + self.booleans.count
            + self.non_finite.count
            + self.clocks.count
    }

    pub fn merge(&mut self, later: Self) {
        self.numbers.merge(later.numbers);
        self.dates.merge(later.dates);
        self.words.merge(later.words);
        self.booleans.merge(later.booleans);
        self.non_finite.merge(later.non_finite);
        self.clocks.merge(later.clocks);
        self.has_durations |= later.has_durations;
        self.measures.merge(later.measures);
        self.markers += later.markers;
        self.has_failed_lookups |= later.has_failed_lookups;
        self.rounded.merge(later.rounded);
        self.has_loose_accents |= later.has_loose_accents;
    }
}

fn is_bare_number(text: &str) -> bool {
    text.trim().split(',').count() <= 2 && text.trim().bytes().all(|byte| byte.is_ascii_digit() || byte == b',')
}
