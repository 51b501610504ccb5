//! Numbers as spreadsheets write them.

/// The decimal mark of one file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum DecimalMark {
    Point,
    Comma,
    /// The file has commas in numbers, and nothing tells whether they group digits.
    Ambiguous,
}

/// Whether `integer` is digits in groups of three, like `12,345,678`.
fn is_grouped(integer: &str, separator: char) -> bool {
    let mut groups = integer.trim_start_matches(['-', '+']).split(separator);
    let digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    groups.next().is_some_and(|first| {
        (1..=3).contains(&first.len()) && digits(first) && !first.starts_with('0')
    }) && groups.all(|group| group.len() == 3 && digits(group))
}

fn parse(cell: &str, mark: char, separator: char) -> Option<f64> {
    let cell = cell
        .replace('−', "-")
        .replace([' ', '\u{a0}', '\u{202f}', '\'', '’'], &separator.to_string());
    let (integer, fraction) = cell.split_once(mark).unwrap_or((&cell, ""));
    if integer.contains(separator) && !is_grouped(integer, separator) {
        return None;
    }
    let point = if cell.contains(mark) { "." } else { "" };
    format!("{}{point}{fraction}", integer.replace(separator, "")).parse().ok()
}

impl DecimalMark {
    /// The mark under which most of a file's numeric cells make sense.
    pub(crate) fn of<'a>(cells: impl Iterator<Item = &'a str> + Clone) -> Self {
        if !cells.clone().any(|cell| cell.contains(',')) {
            return Self::Point;
        }
        let vote = |cell| {
            i64::from(parse(cell, ',', '.').is_some()) - i64::from(parse(cell, '.', ',').is_some())
        };
        match cells.map(vote).sum::<i64>() {
            0 => Self::Ambiguous,
            1.. => Self::Comma,
            _ => Self::Point,
        }
    }

    /// The finite number in a trimmed cell, or what is wrong with the cell.
    #[inline]
    pub(crate) fn read(self, cell: &str) -> Result<f64, String> {
        if self == Self::Point
            && let Ok(value) = fast_float2::parse::<f64, _>(cell)
            && value.is_finite()
        {
            return Ok(value);
        }
        self.read_formatted(cell)
    }

    #[cold]
    fn read_formatted(self, cell: &str) -> Result<f64, String> {
        let value = match self {
            Self::Comma => parse(cell, ',', '.'),
            Self::Ambiguous if cell.contains(',') && parse(cell, ',', '.').is_some() => {
                return Err(format!(
                    "the comma in \"{cell}\" may mark decimals or thousands; save the file with decimal points and no thousands separators"
                ));
            }
            _ => cell.parse().ok().or_else(|| parse(cell, '.', ',')),
        };
        match value {
            Some(value) if value.is_finite() => Ok(value),
            _ if cell.is_empty() => Err("the cell is empty".into()),
            _ => Err(format!("\"{cell}\" is not a finite number")),
        }
    }
}
