//! PostgreSQL's regular expressions. Of the matches that start first, it takes the longest, where Rust takes the first.

mod translate;

use std::{ops::Range, rc::Rc};

use regex_automata::{
    Anchored, Input, MatchKind, meta,
    util::{captures::Captures, syntax},
};

pub use self::translate::similar_to_regex;
use super::cache::Cache;
use crate::refusal::{OrRefuse, Refusal, Result, refuse};

pub struct Regex {
    first: meta::Regex,
    longest: meta::Regex,
    /// The first quantifier is lazy, which makes the whole match as short as can be.
    prefers_shortest: bool,
    pub is_global: bool,
}

pub struct Match<'a> {
    text: &'a str,
    captures: Captures,
    range: Range<usize>,
}

impl Regex {
    pub fn of(pattern: &str, flags: &str) -> Result<Rc<Self>> {
        thread_local!(static PATTERNS: Cache<Regex> = Cache::new());
        PATTERNS.with(|patterns| patterns.get(&format!("{flags}/{pattern}"), || Self::compile(pattern, flags)))
    }

    fn compile(pattern: &str, flags: &str) -> Result<Self> {
        let (mut ignores_case, mut by_lines) = (false, false);
        for flag in flags.chars() {
            match flag {
                'i' | 'c' => ignores_case = flag == 'i',
                'n' | 'm' | 's' => by_lines = flag != 's',
                'g' => {}
                _ => refuse!("`{flag}` is not a flag of a regular expression; use g, i, c, n or s"),
            }
        }
        let translated = translate::from_postgres(pattern, by_lines)?;
        let options =
            syntax::Config::new().case_insensitive(ignores_case).multi_line(by_lines).dot_matches_new_line(!by_lines);
        let build = |kind| {
            let built = meta::Regex::builder()
                .syntax(options)
                .configure(meta::Config::new().match_kind(kind))
                .build(&translated.pattern);
            built.map_err(|error| {
                let cause = error.syntax_error().map_or_else(|| "it is too large".to_owned(), ToString::to_string);
                let cause = cause.rsplit("error: ").next().unwrap_or_default();
                Refusal::new(format!("'{pattern:.60}' is not a regular expression that reportq can run: {cause}"))
            })
        };
        let (first, longest) = (build(MatchKind::LeftmostFirst)?, build(MatchKind::All)?);
        Ok(Self { first, longest, prefers_shortest: translated.prefers_shortest, is_global: flags.contains('g') })
    }

    pub fn is_match(&self, text: &str) -> bool {
        self.first.is_match(text)
    }

    fn find_from<'a>(&self, text: &'a str, from: usize) -> Option<Match<'a>> {
        let mut captures = self.first.create_captures();
        self.first.search_captures(&Input::new(text).range(from..), &mut captures);
        let Range { start, end: first_end } = captures.get_match()?.range();
        let within = |end: usize| Input::new(text).range(start..end).anchored(Anchored::Yes);
        let longest_within = |end| self.longest.search_half(&within(end)).map(|found| found.offset());
        let end = if self.prefers_shortest {
            let shorter =
                |end: &usize| longest_within(text.floor_char_boundary(end.checked_sub(1).filter(|end| *end >= start)?));
            std::iter::successors(Some(first_end), shorter).last()?
        } else {
            longest_within(text.len())?
        };
        if end != first_end {
            captures = self.longest.create_captures();
            self.longest.search_captures(&within(end), &mut captures);
        }
        Some(Match { text, captures, range: start..end })
    }

    pub fn matches<'a>(&self, text: &'a str) -> impl Iterator<Item = Match<'a>> {
        self.matches_from(text, Some(0))
    }

    /// Where a group of each match starts and ends, in characters from 1, searching from the character `start`.
    pub fn edges(&self, text: &str, start: i64, group: usize) -> Result<Vec<Option<i64>>> {
        let offsets: Vec<_> = text.char_indices().map(|(at, _)| at).chain([text.len()]).collect();
        let from = offsets
            .get(usize::try_from(start.saturating_sub(1)).ok().or_refuse("a search starts at 1 or later")?)
            .copied();
        let position = |offset| offsets.partition_point(|at| *at <= offset) as i64;
        let edges = self.matches_from(text, from).flat_map(|found| {
            let span = found.captures.get_group(if found.captures.group_len() == 1 && group == 1 { 0 } else { group });
            [span.map(|span| position(span.start)), span.map(|span| position(span.end))]
        });
        Ok(edges.collect())
    }

    /// An empty match may follow straight after another match.
    fn matches_from<'a>(&self, text: &'a str, mut from: Option<usize>) -> impl Iterator<Item = Match<'a>> {
        std::iter::from_fn(move || {
            let found = self.find_from(text, from?)?;
            let end = found.range.end;
            from = if found.range.is_empty() {
                text[end..].chars().next().map(|next| end + next.len_utf8())
            } else {
                Some(end)
            };
            Some(found)
        })
    }

    /// In `replacement`, `\1` is a group and `\&` the match.
    pub fn replace(&self, text: &str, replacement: &str) -> String {
        let (mut replaced, mut done) = (String::new(), 0);
        for found in self.matches(text).take(if self.is_global { usize::MAX } else { 1 }) {
            replaced += &text[done..found.range.start];
            let mut symbols = replacement.chars().peekable();
            while let Some(symbol) = symbols.next() {
                match symbols.next_if(|next| symbol == '\\' && matches!(next, '1'..='9' | '&' | '\\')) {
                    Some('\\') | None => replaced.push(symbol),
                    Some(group) => {
                        replaced += found.group(group.to_digit(10).unwrap_or(0) as usize).unwrap_or_default()
                    }
                }
            }
            done = found.range.end;
        }
        replaced + &text[done..]
    }

    /// An empty match splits nothing at either end, or straight after another match.
    pub fn split(&self, text: &str) -> Vec<Option<String>> {
        let (mut pieces, mut done) = (Vec::new(), 0);
        for Match { range, .. } in self.matches(text) {
            if range.start < text.len() && range.end > done {
                pieces.push(Some(text[done..range.start].to_owned()));
                done = range.end;
            }
        }
        pieces.push(Some(text[done..].to_owned()));
        pieces
    }
}

impl<'a> Match<'a> {
    pub fn group(&self, index: usize) -> Option<&'a str> {
        self.captures.get_group(index).map(|span| &self.text[span.range()])
    }

    /// The groups, or the whole match if the pattern has none.
    pub fn groups(&self) -> Vec<Option<String>> {
        let count = self.captures.group_len();
        (usize::from(count > 1)..count).map(|index| self.group(index).map(str::to_owned)).collect()
    }
}
