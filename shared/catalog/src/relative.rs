//! Dates such as `yesterday` and `start of last month`.

use chrono::{DateTime, Datelike, Days, Months, NaiveDate, NaiveTime, SecondsFormat, TimeDelta, TimeZone, Utc};
use chrono_tz::Tz;

use crate::{Literal, ParamType};

/// For a client's own validation. The server also takes any letter case and spacing.
pub const RELATIVE_DATE_PATTERN: &str =
    "^(today|yesterday|[0-9]+ days? ago|(start|end) of (this|last) (week|month|quarter|year))$";

/// When and where a request is made.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    pub now: DateTime<Utc>,
    pub zone: Tz,
}

#[derive(Clone, Copy, PartialEq)]
enum Edge {
    Start,
    End,
}

impl Clock {
    pub(crate) fn today(self) -> NaiveDate {
        self.now.with_timezone(&self.zone).date_naive()
    }

    /// The same literal, with each relative date in it spelled out.
    pub(crate) fn resolve(self, literal: &Literal, kind: ParamType) -> Literal {
        let plain = |text: &str| {
            let (day, edge) = relative_day(text, self.today())?;
            let moment = match (kind, edge) {
                (ParamType::Date, _) => return Some(day.to_string()),
                (_, Edge::Start) => self.start_of(day)?,
                (_, Edge::End) => self.start_of(day.succ_opt()?)? - TimeDelta::microseconds(1),
            };
            Some(moment.to_rfc3339_opts(SecondsFormat::AutoSi, true))
        };
        match literal {
            Literal::List(items) => Literal::List(items.iter().map(|item| self.resolve(item, kind)).collect()),
            Literal::Text(text) if matches!(kind, ParamType::Date | ParamType::Timestamp) => {
                Literal::Text(plain(text).unwrap_or_else(|| text.clone()))
            }
            other => other.clone(),
        }
    }

    /// Some zones change their clocks at midnight, and a few have skipped a whole day.
    fn start_of(self, day: NaiveDate) -> Option<DateTime<Utc>> {
        let quarters = (0..=4 * 24).map(|count| day.and_time(NaiveTime::MIN) + TimeDelta::minutes(15 * count));
        quarters.filter_map(|time| self.zone.from_local_datetime(&time).earliest()).map(|at| at.to_utc()).next()
    }
}

pub(crate) fn is_relative(literal: &Literal) -> bool {
    match literal {
        Literal::List(items) => items.iter().any(is_relative),
        Literal::Text(text) => relative_day(text, NaiveDate::default()).is_some(),
        _ => false,
    }
}

fn relative_day(text: &str, today: NaiveDate) -> Option<(NaiveDate, Edge)> {
    let text = text.to_lowercase();
    let days_ago = |days| Some((today.checked_sub_days(Days::new(days)).filter(|day| day.year() > 0)?, Edge::Start));
    match text.split_whitespace().collect::<Vec<_>>()[..] {
        ["today"] => days_ago(0),
        ["yesterday"] => days_ago(1),
        [count, "day" | "days", "ago"] => days_ago(count.parse().ok()?),
        [edge @ ("start" | "end"), "of", which @ ("this" | "last"), period] => {
            let current = period_around(today, period)?;
            let (first, last) = if which == "this" { current } else { period_around(current.0.pred_opt()?, period)? };
            Some(if edge == "start" { (first, Edge::Start) } else { (last, Edge::End) })
        }
        _ => None,
    }
}

/// Its first and last days.
fn period_around(day: NaiveDate, period: &str) -> Option<(NaiveDate, NaiveDate)> {
    let months = match period {
        "week" => return Some(day.week(chrono::Weekday::Mon)).map(|week| (week.first_day(), week.last_day())),
        "month" => 1,
        "quarter" => 3,
        "year" => 12,
        _ => return None,
    };
    let first = NaiveDate::from_ymd_opt(day.year(), day.month0() / months * months + 1, 1)?;
    Some((first, first.checked_add_months(Months::new(months))?.pred_opt()?))
}
