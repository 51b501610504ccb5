//! Delimited text as spreadsheets save it. Tables and manifests are both read through it.

use csv::{ReaderBuilder, StringRecord};
use phonara_core::{Error, Result};

use crate::numbers::DecimalMark;
use crate::text;

/// Titles and notes may take up this many rows above the header.
const HEADER_SEARCH: usize = 50;

/// A header and the non-empty rows below it.
pub(crate) struct Sheet {
    pub(crate) header: Vec<String>,
    rows: Vec<StringRecord>,
}

fn records(text: &str, delimiter: u8) -> csv::StringRecordsIntoIter<&[u8]> {
    ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes())
        .into_records()
}

/// A cell without its padding, nor the quotes that padding hid from the CSV parser.
fn unpadded(cell: &str) -> &str {
    let trimmed = cell.trim();
    if cell.starts_with(' ') { unquoted(trimmed) } else { trimmed }
}

pub(crate) fn unquoted(cell: &str) -> &str {
    cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(cell)
}

fn filled(record: &StringRecord) -> usize {
    record.iter().filter(|cell| !unpadded(cell).is_empty()).count()
}

fn same_name(a: &str, b: &str) -> bool {
    a.to_lowercase() == b.to_lowercase()
}

impl Sheet {
    /// Finds the delimiter and the header, which is the fullest early row with a cell that
    /// `is_heading` accepts in lower case. `wanted` describes that cell for the error.
    pub(crate) fn parse(
        text: &str,
        wanted: &str,
        is_heading: impl Fn(&str) -> bool,
    ) -> Result<Self> {
        if text.trim().is_empty() {
            return Err(Error::data("the file is empty"));
        }
        let is_header = |record: &StringRecord| {
            record.iter().any(|cell| is_heading(&text::name(unpadded(cell)).to_lowercase()))
        };
        let candidates = [b',', b';', b'\t', b'|'].into_iter().filter_map(|delimiter| {
            let early = records(text, delimiter)
                .take(HEADER_SEARCH)
                .map_while(|record| record.ok())
                .enumerate();
            // An unnamed index column leaves the header one cell emptier than the rows.
            let fullness = |record: &StringRecord| {
                filled(record) + usize::from(filled(record) > 1 && record[0].is_empty())
            };
            let headers = early.filter(|(_, record)| is_header(record));
            headers
                .map(|(position, record)| {
                    (std::cmp::Reverse(fullness(&record)), position, delimiter)
                })
                .min()
        });
        let (_, position, delimiter) = candidates
            .min_by_key(|&(fullness, position, _)| (fullness, position))
            .ok_or_else(|| Error::data(format!("found no header row with {wanted}")))?;

        let mut records = records(text, delimiter).skip(position);
        let header = records.next().transpose().map_err(Error::data)?.unwrap_or_default();
        let header = header.iter().map(|cell| text::name(unpadded(cell))).collect();
        let is_blank = |record: &StringRecord| record.iter().all(|cell| unpadded(cell).is_empty());
        let rows = records.filter(|record| !record.as_ref().is_ok_and(is_blank));
        let sheet = Self { header, rows: rows.collect::<Result<_, _>>().map_err(Error::data)? };
        sheet.validate()?;
        Ok(sheet)
    }

    fn validate(&self) -> Result<()> {
        if self.rows.is_empty() {
            return Err(Error::data("there are no rows below the header"));
        }
        let width = self.header.len();
        for (row, record) in self.rows.iter().enumerate() {
            if record.iter().skip(width).any(|cell| !unpadded(cell).is_empty()) {
                let (line, found) = (self.line(row), record.len());
                return Err(Error::data(format!(
                    "line {line} has {found} cells, but the header has {width}"
                )));
            }
            if record.as_slice().contains(['\n', '\r']) && record.len() < width {
                return Err(Error::data(format!(
                    "line {} opens a quote that never closes",
                    self.line(row)
                )));
            }
        }
        Ok(())
    }

    pub(crate) fn len(&self) -> usize {
        self.rows.len()
    }

    /// The position of the column with this name. Letter case only matters to break a tie.
    pub(crate) fn column(&self, name: &str) -> Result<Option<usize>> {
        let matching = |same: fn(&str, &str) -> bool| -> Vec<usize> {
            (0..self.header.len()).filter(|&j| same(&self.header[j], name)).collect()
        };
        let exact = matching(|a, b| a == b);
        match if exact.is_empty() { matching(same_name) } else { exact }[..] {
            [] => Ok(None),
            [only] => Ok(Some(only)),
            _ => Err(Error::data(format!("more than one column is named \"{name}\""))),
        }
    }

    pub(crate) fn cell(&self, row: usize, column: usize) -> &str {
        self.rows[row].get(column).map_or("", unpadded)
    }

    pub(crate) fn line(&self, row: usize) -> u64 {
        self.rows[row].position().map_or(0, csv::Position::line)
    }

    /// An error that names the cell.
    pub(crate) fn error(
        &self,
        row: usize,
        column: usize,
        problem: impl std::fmt::Display,
    ) -> Error {
        Error::data(format!(
            "line {}, column \"{}\": {problem}",
            self.line(row),
            self.header[column]
        ))
    }

    /// The column with this name, if there is one. No cell of it may be empty.
    pub(crate) fn names(&self, name: &str) -> Result<Option<Vec<String>>> {
        let Some(column) = self.column(name)? else { return Ok(None) };
        if (0..self.len()).all(|row| self.cell(row, column).is_empty()) {
            return Ok(None);
        }
        let read = |row| match self.cell(row, column) {
            "" => Err(self.error(row, column, "the cell is empty")),
            cell => Ok(text::name(cell)),
        };
        (0..self.len()).map(read).collect::<Result<_>>().map(Some)
    }

    /// The decimal mark of these numeric columns.
    pub(crate) fn decimal_mark(&self, columns: &[usize]) -> DecimalMark {
        let with_commas = |record: &StringRecord| record.as_slice().contains(',');
        if !self.rows.iter().any(with_commas) {
            return DecimalMark::Point;
        }
        DecimalMark::of(
            (0..self.len())
                .flat_map(|row| columns.iter().map(move |&column| self.cell(row, column))),
        )
    }

    pub(crate) fn number(&self, row: usize, column: usize, mark: DecimalMark) -> Result<f64> {
        mark.read(self.cell(row, column)).map_err(|problem| self.error(row, column, problem))
    }
}
