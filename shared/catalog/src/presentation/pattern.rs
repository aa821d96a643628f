//! The part of the spreadsheet format language that XLSX, PDF and HTML can all show alike.

use serde::Deserialize;

use super::FormatColor;

const MAX_PATTERN_CHARS: usize = 80;
const MAX_DECIMALS: usize = 30;

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum Pattern {
    Number(NumberPattern),
    Date(Vec<DatePart>),
    /// A date or time as the locale writes it.
    Length(Length),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Length {
    Short,
    Medium,
    Long,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NumberPattern {
    pub affixes: Affixes,
    /// What surrounds a negative number in place of a minus sign.
    pub negative: Option<Affixes>,
    /// The mark between thousands.
    pub group: Option<char>,
    /// Above the thousands, digits go in twos, as in India: 12,34,567.
    pub in_lakhs: bool,
    /// A number with fewer whole digits is not grouped: Spain writes 1234 and 12.345.
    pub grouped_from: usize,
    pub decimal_mark: char,
    /// From zero to nine, where they are not ASCII's.
    pub digits: Option<[char; 10]>,
    pub min_whole: usize,
    pub min_decimals: usize,
    pub max_decimals: usize,
    /// Shows a hundred times the value. The sign itself is among the affixes.
    pub percent: bool,
    /// Of a number that is not negative, and of one that is.
    pub colors: [Option<FormatColor>; 2],
}

impl Default for NumberPattern {
    fn default() -> Self {
        Self {
            affixes: Affixes::default(),
            negative: None,
            group: None,
            in_lakhs: false,
            grouped_from: 4,
            decimal_mark: '.',
            digits: None,
            min_whole: 1,
            min_decimals: 0,
            max_decimals: 0,
            percent: false,
            colors: [None; 2],
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Affixes {
    pub prefix: String,
    pub suffix: String,
}

/// A field of a date or time, with the number of letters that it was written with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DatePart {
    Year(usize),
    Month(usize),
    Day(usize),
    Hour(usize),
    Minute(usize),
    Second(usize),
    Fraction(usize),
    AmPm,
    Literal(char),
}

#[derive(Clone, Copy, PartialEq)]
enum Token {
    Code(char),
    Quoted(char),
    Color(FormatColor),
}

impl Token {
    fn char(&self) -> char {
        match *self {
            Self::Code(c) | Self::Quoted(c) => c,
            Self::Color(_) => '[',
        }
    }

    fn is_digit(&self) -> bool {
        matches!(self, Self::Code('#' | '0'))
    }
}

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let lengths = [("short", Length::Short), ("medium", Length::Medium), ("long", Length::Long)];
        if let Some((_, length)) = lengths.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(text.trim())) {
            return Ok(Self::Length(length));
        }
        let is_number = |tokens: &[Token]| tokens.iter().any(Token::is_digit) && !text.to_lowercase().contains("ss.0");
        tokens(&text)
            .and_then(|tokens| {
                if is_number(&tokens) { number(&tokens).map(Self::Number) } else { date(&tokens).map(Self::Date) }
            })
            .ok_or_else(|| {
                format!(
                    "`{text:.100}` is not a format; write it as in a spreadsheet, such as \"#,##0.00\", \"0.0%\" or \
                     \"d mmm yyyy hh:mm\", with any other words in double quotes, or write short, medium or long. \
                     Brackets hold only the colour of a number, as in \"0;[Red]-0\". Exponents, fractions and a section for \
                     zero are not supported"
                )
            })
    }
}

fn tokens(text: &str) -> Option<Vec<Token>> {
    let (mut tokens, mut quoted, mut chars) = (Vec::new(), false, text.chars());
    while let Some(c) = chars.next() {
        match c {
            '"' => quoted = !quoted,
            _ if quoted => tokens.push(Token::Quoted(c)),
            '\\' => tokens.push(Token::Quoted(chars.next()?)),
            '[' => {
                let (name, rest) = chars.as_str().split_once(']')?;
                tokens.push(Token::Color(FormatColor::parse(name)?));
                chars = rest.chars();
            }
            ']' | '*' | '_' | '?' | '@' | '{' | '}' | '1'..='9' => return None,
            _ => tokens.push(Token::Code(c)),
        }
    }
    (!quoted && tokens.len() <= MAX_PATTERN_CHARS && !text.contains(char::is_control)).then_some(tokens)
}

fn number(tokens: &[Token]) -> Option<NumberPattern> {
    let sections = tokens.split(|token| *token == Token::Code(';')).map(section).collect::<Option<Vec<_>>>()?;
    match &sections[..] {
        [only] => Some(only.clone()),
        [positive, negative] => {
            let NumberPattern { affixes, colors, .. } = positive.clone();
            let same_digits = NumberPattern { affixes, colors, ..negative.clone() } == *positive;
            let colors = [positive.colors[0], negative.colors[1]];
            // Such a section is there for its colour alone, so the locale or the currency still places the sign.
            let is_only_colored = colors != [None; 2]
                && negative.affixes.prefix.strip_prefix('-') == Some(&positive.affixes.prefix)
                && negative.affixes.suffix == positive.affixes.suffix;
            let negative = Some(negative.affixes.clone()).filter(|_| !is_only_colored);
            same_digits.then(|| NumberPattern { negative, colors, ..positive.clone() })
        }
        _ => None,
    }
}

fn section(tokens: &[Token]) -> Option<NumberPattern> {
    let color_of = |token: &Token| if let Token::Color(color) = token { Some(*color) } else { None };
    let (colors, rest): (Vec<Token>, Vec<Token>) = tokens.iter().partition(|token| color_of(token).is_some());
    let color = colors.first().and_then(color_of);
    (colors.len() <= 1).then_some(NumberPattern { colors: [color; 2], ..uncolored_section(&rest)? })
}

fn uncolored_section(tokens: &[Token]) -> Option<NumberPattern> {
    let (first, last) = (tokens.iter().position(Token::is_digit)?, tokens.iter().rposition(Token::is_digit)?);
    let text = |tokens: &[Token]| tokens.iter().map(Token::char).collect::<String>();
    let affixes = Affixes { prefix: text(&tokens[..first]), suffix: text(&tokens[last + 1..]) };
    // A spreadsheet reads a mark that touches the digits as a decimal point or as a division by 1,000.
    let is_mark = |token: Option<&Token>| matches!(token, Some(Token::Code('.' | ',')));
    if is_mark(tokens[..first].last()) || is_mark(tokens.get(last + 1)) {
        return None;
    }
    Some(NumberPattern {
        affixes,
        percent: tokens.contains(&Token::Code('%')),
        ..digits(&text(&tokens[first..=last]))?
    })
}

/// Reads `#,##0.00`, and also `#.##0,00` and `# ##0,00` as other countries write it.
fn digits(core: &str) -> Option<NumberPattern> {
    let is_mark = |c: char| !matches!(c, '#' | '0');
    let marks: Vec<char> = core.chars().filter(|c| is_mark(*c)).collect();
    let mut runs: Vec<&str> = core.split(is_mark).collect();
    let point = match (&marks[..], &runs[..]) {
        ([], _) | (['.'], [_, "##0"]) => None,
        ([mark], [_, last]) => Some(*mark).filter(|mark| *mark == '.' || last.len() != 3),
        ([first, .., last], _) => Some(*last).filter(|last| last != first),
        _ => return None,
    };
    let decimals = if point.is_some() { runs.pop()? } else { "" };
    let groups = &marks[..runs.len() - 1];
    let in_lakhs = runs.len() > 2 && runs[1..runs.len() - 1].iter().all(|run| run.len() == 2);
    let sound = matches!(point, None | Some('.' | ','))
        && groups.iter().all(|mark| *mark == groups[0] && ",.'’ \u{a0}\u{202f}".contains(*mark))
        && runs[if in_lakhs { runs.len() - 1 } else { 1 }..].iter().all(|run| run.len() == 3)
        && !decimals.contains("#0")
        // A spreadsheet in English groups by `#,####`.
        && (point != Some(',') || core.contains('0'))
        && decimals.len() <= MAX_DECIMALS;
    sound.then(|| NumberPattern {
        group: groups.first().copied(),
        in_lakhs,
        decimal_mark: point.unwrap_or('.'),
        min_whole: runs.concat().matches('0').count().max(1),
        min_decimals: decimals.matches('0').count(),
        max_decimals: decimals.len(),
        ..NumberPattern::default()
    })
}

fn date(mut tokens: &[Token]) -> Option<Vec<DatePart>> {
    let mut parts = Vec::new();
    while !tokens.is_empty() {
        let (part, length) = date_part(tokens, parts.last())?;
        parts.push(part);
        tokens = &tokens[length..];
    }
    find_minutes(&mut parts);
    parts.iter().any(|part| !matches!(part, DatePart::Literal(_))).then_some(parts)
}

fn date_part(tokens: &[Token], previous: Option<&DatePart>) -> Option<(DatePart, usize)> {
    let code = match tokens[0] {
        Token::Code(code) => code,
        Token::Quoted(c) => return Some((DatePart::Literal(c), 1)),
        Token::Color(_) => return None,
    };
    let run = |from: usize, code: char| {
        tokens[from..]
            .iter()
            .take_while(|token| matches!(token, Token::Code(c) if c.eq_ignore_ascii_case(&code)))
            .count()
    };
    if tokens.iter().take(5).map(|token| token.char().to_ascii_lowercase()).eq("am/pm".chars()) {
        return Some((DatePart::AmPm, 5));
    }
    Some(match (code.to_ascii_lowercase(), run(0, code)) {
        ('y', letters @ (2 | 4)) => (DatePart::Year(letters), letters),
        ('m', letters @ 1..=4) => (DatePart::Month(letters), letters),
        ('d', letters @ 1..=4) => (DatePart::Day(letters), letters),
        ('h', letters @ 1..=2) => (DatePart::Hour(letters), letters),
        ('s', letters @ 1..=2) => (DatePart::Second(letters), letters),
        ('.', 1) if matches!(previous, Some(DatePart::Second(_))) && (1..=3).contains(&run(1, '0')) => {
            (DatePart::Fraction(run(1, '0')), 1 + run(1, '0'))
        }
        (other, _) if code != 'T' && (other.is_ascii_alphanumeric() || "%#;".contains(other)) => return None,
        _ => (DatePart::Literal(code), 1),
    })
}

/// As in a spreadsheet, `mm` means minutes after the hour or before the seconds, and the month elsewhere.
fn find_minutes(parts: &mut [DatePart]) {
    let is_field = |part: &&DatePart| !matches!(part, DatePart::Literal(_));
    for index in 0..parts.len() {
        if let DatePart::Month(letters @ 1..=2) = parts[index]
            && (matches!(parts[..index].iter().rfind(is_field), Some(DatePart::Hour(_)))
                || matches!(parts[index + 1..].iter().find(is_field), Some(DatePart::Second(_))))
        {
            parts[index] = DatePart::Minute(letters);
        }
    }
}
