//! A list of recordings as a spreadsheet saves it.

use std::path::Path;

use phonara_core::{Error, Result, Span};

use super::Entry;
use crate::sheet::Sheet;
use crate::text;

pub(super) fn parse(text: &str, folder: &Path) -> Result<Vec<Entry>> {
    let sheet = Sheet::parse(text, "a \"path\" column", |cell| cell == "path")?;
    let path_column =
        sheet.column("path")?.ok_or_else(|| Error::data("there is no \"path\" column"))?;
    let (labels, speakers) = (sheet.names("label")?, sheet.names("speaker")?);
    let (start, end) = (sheet.column("start")?, sheet.column("end")?);
    let mark = sheet.decimal_mark(&[start, end].into_iter().flatten().collect::<Vec<_>>());
    let (age, sex) = (sheet.column("age")?, sheet.column("sex")?);
    let age_mark = sheet.decimal_mark(age.as_slice());
    let entry = |row: usize| {
        let time = |column: Option<usize>| {
            column
                .filter(|&c| !sheet.cell(row, c).is_empty())
                .map(|c| sheet.number(row, c, mark))
                .transpose()
        };
        let span = match (time(start)?, time(end)?) {
            (None, None) => None,
            (start, end) => Some(Span::new(start.unwrap_or(0.0), end.unwrap_or(f64::INFINITY))),
        };
        if let Some(Span { start, end }) =
            span.filter(|span| span.start < 0.0 || span.end <= span.start)
        {
            return Err(Error::data(format!(
                "line {}: {start} to {end} s is not a stretch of a recording",
                sheet.line(row)
            )));
        }
        let path = match sheet.cell(row, path_column) {
            "" => return Err(sheet.error(row, path_column, "the cell is empty")),
            cell => folder.join(cell.replace('\\', "/")),
        };
        let pick = |names: &Option<Vec<String>>| names.as_ref().map(|names| names[row].clone());
        let age = age.and_then(|column| sheet.number(row, column, age_mark).ok());
        let sex =
            sex.map(|column| text::name(sheet.cell(row, column))).filter(|sex| !sex.is_empty());
        Ok(Entry {
            path,
            label: pick(&labels),
            speaker: pick(&speakers),
            span,
            age,
            sex,
            names: Vec::new(),
        })
    };
    (0..sheet.len()).map(entry).collect()
}
