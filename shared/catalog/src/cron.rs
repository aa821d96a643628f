//! When a schedule's ticks fall.

use chrono::{DateTime, SubsecRound, Utc};
use chrono_tz::Tz;
use croner::parser::{CronParser, FixedTimeRule, Seconds, Year};
use serde::{Serialize, Serializer};

const EXAMPLE: &str = "such as \"0 8 * * MON\": the minute, hour, day of the month, month and day of the week";
/// Each with how many values it has.
const FIELDS: [(&str, u64); 5] =
    [("minute", 60), ("hour", 24), ("day of the month", 31), ("month", 12), ("day of the week", 7)];

/// A fixed time that a clock change skips falls at the end of the gap, and one that it repeats falls once.
#[derive(Clone, Debug)]
pub struct Cron {
    written: String,
    pattern: Box<croner::Cron>,
}

impl Cron {
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let fields = Vec::from_iter(text.split_whitespace());
        if fields.len() != 5 {
            return Err(format!("it must have five fields, {EXAMPLE}"));
        }
        for (field, (name, count)) in fields.iter().zip(FIELDS) {
            let mut steps = field.split(',').filter_map(|part| part.split_once('/')?.1.parse::<u64>().ok());
            if let Some(step) = steps.find(|step| *step > count) {
                return Err(format!(
                    "the {name} has the step {step}, and a step starts again after {count}; list the times instead"
                ));
            }
        }
        let parser = CronParser::builder().seconds(Seconds::Disallowed).year(Year::Disallowed);
        let (parser, written) = (parser.fixed_time_rule(FixedTimeRule::NoWildcard).build(), fields.join(" "));
        let pattern = parser.parse(&written).map_err(|why| {
            let alone =
                |at: usize| Vec::from_iter((0..5).map(|other| if other == at { fields[at] } else { "*" })).join(" ");
            let at_fault = (0..5).find(|at| parser.parse(&alone(*at)).is_err());
            let place = at_fault.map(|at| format!("the {} `{:.40}`: ", FIELDS[at].0, fields[at])).unwrap_or_default();
            format!("{place}{}; write one {EXAMPLE}", format!("{why:.200}").trim_end_matches('.'))
        })?;
        let cron = Self { written, pattern: pattern.into() };
        match cron.next_after(DateTime::UNIX_EPOCH, Tz::UTC) {
            Some(_) => Ok(cron),
            None => Err(format!("`{}` can never fire, since no such day exists", cron.written)),
        }
    }

    pub(crate) fn next_after(&self, moment: DateTime<Utc>, zone: Tz) -> Option<DateTime<Utc>> {
        let next = self.pattern.find_next_occurrence(&moment.trunc_subsecs(0).with_timezone(&zone), false);
        next.ok().map(|tick| tick.to_utc())
    }
}

impl PartialEq for Cron {
    fn eq(&self, other: &Self) -> bool {
        self.written == other.written
    }
}

impl Serialize for Cron {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.written)
    }
}

#[cfg(test)]
mod tests {
    use super::Cron;

    #[test]
    fn a_mistake_names_its_field() {
        for (written, start) in
            [("*/90 * * * *", "the minute has the step 90"), ("0 8 * * FRI-MON", "the day of the week `FRI-MON`")]
        {
            let why = Cron::parse(written).unwrap_err();
            assert!(why.starts_with(start), "{why}");
        }
    }
}
