//! Delimited text as spreadsheets save it. Tables and manifests are both read through it.

use std::collections::HashMap;
use std::io::{Chain, Cursor, Read, Take};

use csv::{ReaderBuilder, StringRecord};
use phonara_core::{Error, Result};

use crate::numbers::DecimalMark;
use crate::{limits, text};

/// Titles and notes may take up this many rows above the header.
const HEADER_SEARCH: usize = 50;
/// The text that is read ahead to find the header, and that one block of rows holds.
const BLOCK_BYTES: u64 = 1 << 23;

/// A header and some of the non-empty rows below it.
pub(crate) struct Sheet {
    pub(crate) header: Vec<String>,
    /// The cells of one row after another, each as wide as the header.
    text: String,
    /// Where in `text` each cell starts, and then where the last one ends.
    bounds: Vec<u32>,
    lines: Vec<u64>,
}

/// A sheet of any length, a block of rows at a time.
pub(crate) struct Blocks<R> {
    reader: csv::Reader<Take<Chain<Cursor<Vec<u8>>, R>>>,
    record: StringRecord,
    sheet: Sheet,
}

/// Text whose start has been read ahead.
pub(crate) struct Peeked<R> {
    start: Vec<u8>,
    rest: R,
}

impl<R: Read> Peeked<R> {
    pub(crate) fn new(mut rest: R) -> Result<Self> {
        let mut start = Vec::new();
        rest.by_ref().take(BLOCK_BYTES).read_to_end(&mut start)?;
        Ok(Self { start, rest })
    }

    /// The start, without any character that it cuts in two.
    pub(crate) fn text(&self) -> Result<&str> {
        let whole = self
            .start
            .iter()
            .rposition(u8::is_ascii)
            .filter(|_| self.start.len() as u64 == BLOCK_BYTES);
        text::require_text(&self.start[..whole.unwrap_or(self.start.len())])
    }

    pub(crate) fn all(self) -> Chain<Cursor<Vec<u8>>, R> {
        Cursor::new(self.start).chain(self.rest)
    }
}

fn records<R: Read>(text: R, delimiter: u8) -> csv::Reader<R> {
    ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .buffer_capacity(1 << 16)
        .from_reader(text)
}

/// A cell without its padding, nor the quotes that padding hid from the CSV parser.
fn unpadded(cell: &str) -> &str {
    if [cell.bytes().next(), cell.bytes().next_back()].iter().flatten().all(u8::is_ascii_graphic) {
        return cell;
    }
    let trimmed = cell.trim();
    if cell.starts_with(' ') { unquoted(trimmed) } else { trimmed }
}

pub(crate) fn unquoted(cell: &str) -> &str {
    cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(cell)
}

fn filled(record: &StringRecord) -> usize {
    record.iter().filter(|cell| !unpadded(cell).is_empty()).count()
}

/// The position and delimiter of the fullest early row with a cell that `is_heading` accepts.
fn find_header(text: &str, is_heading: impl Fn(&str) -> bool) -> Option<(usize, u8)> {
    let is_header = |record: &StringRecord| {
        record.iter().any(|cell| is_heading(&text::name(unpadded(cell)).to_lowercase()))
    };
    // An unnamed index column leaves the header one cell emptier than the rows.
    let fullness = |record: &StringRecord| {
        filled(record) + usize::from(filled(record) > 1 && record[0].is_empty())
    };
    let mut best = None;
    for delimiter in [b',', b';', b'\t', b'|']
        .into_iter()
        .filter(|&mark| mark == b',' || text.contains(char::from(mark)))
    {
        let early = records(text.as_bytes(), delimiter)
            .into_records()
            .take(HEADER_SEARCH)
            .map_while(Result::ok);
        for (position, record) in early.enumerate() {
            let rank = (std::cmp::Reverse(fullness(&record)), position);
            if best.is_none_or(|(best, _)| rank < best) && is_header(&record) {
                best = Some((rank, delimiter));
            }
        }
    }
    best.map(|((_, position), delimiter)| (position, delimiter))
}

impl<R: Read> Blocks<R> {
    /// Finds the delimiter and the header, by a cell that `is_heading` accepts in lower case.
    /// `wanted` describes that cell for the error.
    pub(crate) fn open(
        text: Peeked<R>,
        wanted: &str,
        is_heading: impl Fn(&str) -> bool,
    ) -> Result<Self> {
        if text.text()?.trim().is_empty() {
            return Err(Error::data("the file is empty"));
        }
        let (position, delimiter) = find_header(text.text()?, is_heading)
            .ok_or_else(|| Error::data(format!("found no header row with {wanted}")))?;
        let sheet = Sheet {
            header: Vec::new(),
            text: String::new(),
            bounds: Vec::new(),
            lines: Vec::new(),
        };
        let mut blocks = Self {
            reader: records(text.all().take(0), delimiter),
            record: StringRecord::new(),
            sheet,
        };
        (0..=position).try_for_each(|_| blocks.read_record().map(drop))?;
        limits::COLUMNS.check(blocks.record.len() as u64)?;
        blocks.sheet.header = blocks.record.iter().map(|cell| text::name(unpadded(cell))).collect();
        Ok(blocks)
    }

    fn read_record(&mut self) -> Result<bool> {
        self.reader.get_mut().set_limit(limits::RECORD_BYTES.most() + 1);
        let found =
            self.reader.read_record(&mut self.record).map_err(|error| match error.kind() {
                csv::ErrorKind::Utf8 { .. } => text::not_text(),
                _ => Error::data(error),
            })?;
        limits::RECORD_BYTES
            .check(limits::RECORD_BYTES.most() + 1 - self.reader.get_ref().limit())?;
        Ok(found)
    }

    /// Replaces the rows with the next ones, up to about `bytes` of them. Says whether there were any.
    fn refill(&mut self, bytes: u64) -> Result<bool> {
        let (width, is_first) = (self.sheet.header.len(), self.sheet.lines.is_empty());
        self.sheet.text.clear();
        self.sheet.bounds.clear();
        self.sheet.bounds.push(0);
        self.sheet.lines.clear();
        while self.sheet.size() < bytes && self.read_record()? {
            let (record, line) =
                (&self.record, self.record.position().map_or(0, csv::Position::line));
            if record.iter().all(|cell| unpadded(cell).is_empty()) {
                continue;
            }
            if record.len() > width
                && record.iter().skip(width).any(|cell| !unpadded(cell).is_empty())
            {
                return Err(Error::data(format!(
                    "line {line} has {} cells, but the header has {width}",
                    record.len()
                )));
            }
            if record.len() < width && record.as_slice().contains(['\n', '\r']) {
                return Err(Error::data(format!("line {line} opens a quote that never closes")));
            }
            let (start, length) = (self.sheet.text.len(), record.as_slice().len());
            let ends =
                (0..width).map(|column| record.range(column).map_or(length, |range| range.end));
            self.sheet.bounds.extend(ends.map(|end| (start + end) as u32));
            self.sheet.text.push_str(
                &record.as_slice()[..record.range(width - 1).map_or(length, |range| range.end)],
            );
            self.sheet.lines.push(line);
        }
        if is_first && self.sheet.lines.is_empty() {
            return Err(Error::data("there are no rows below the header"));
        }
        Ok(!self.sheet.lines.is_empty())
    }

    /// The next block. The first has at least one row.
    pub(crate) fn next(&mut self) -> Result<Option<&Sheet>> {
        Ok(self.refill(BLOCK_BYTES)?.then_some(&self.sheet))
    }
}

impl Sheet {
    /// All rows of a text, under the header that [`Blocks::open`] finds.
    pub(crate) fn parse(
        text: &str,
        wanted: &str,
        is_heading: impl Fn(&str) -> bool,
    ) -> Result<Self> {
        let mut blocks = Blocks::open(Peeked::new(text.as_bytes())?, wanted, is_heading)?;
        blocks.refill(limits::TEXT_BYTES.most())?;
        limits::TEXT_BYTES.check(blocks.sheet.size() + 1)?;
        Ok(blocks.sheet)
    }

    fn size(&self) -> u64 {
        (self.text.len() + self.bounds.len()) as u64
    }

    pub(crate) fn len(&self) -> usize {
        self.lines.len()
    }

    /// The position of the column with each of these names. Letter case only matters to break a tie.
    pub(crate) fn columns(&self, names: &[impl AsRef<str>]) -> Result<Vec<Option<usize>>> {
        let mut by_name = HashMap::<String, Vec<usize>>::new();
        self.header.iter().enumerate().for_each(|(column, name)| {
            by_name.entry(name.to_lowercase()).or_default().push(column)
        });
        let find = |name: &str| {
            let alike = by_name.get(&name.to_lowercase()).map_or(&[][..], Vec::as_slice);
            let exact: Vec<usize> =
                alike.iter().copied().filter(|&column| self.header[column] == name).collect();
            match *if exact.is_empty() { alike } else { &exact } {
                [] => Ok(None),
                [only] => Ok(Some(only)),
                _ => Err(Error::data(format!("more than one column is named \"{name}\""))),
            }
        };
        names.iter().map(|name| find(name.as_ref())).collect()
    }

    pub(crate) fn column(&self, name: &str) -> Result<Option<usize>> {
        Ok(self.columns(&[name])?[0])
    }

    pub(crate) fn cell(&self, row: usize, column: usize) -> &str {
        let place = row * self.header.len() + column;
        unpadded(&self.text[self.bounds[place] as usize..self.bounds[place + 1] as usize])
    }

    pub(crate) fn line(&self, row: usize) -> u64 {
        self.lines[row]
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
        if !self.text.contains(',') {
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
