//! Tables of features, with labels and speakers.

use std::collections::HashMap;
use std::path::Path;

use phonara_core::{Error, Matrix, Result, Rows, Sequence};
use phonara_math::parallel;

use crate::numbers::DecimalMark;
use crate::sheet::Sheet;
use crate::{Reader, libsvm, numpy};

/// Columns that describe a row and are never features.
const RESERVED: [&str; 4] = ["label", "speaker", "utterance", "frame"];

/// The samples of a [`Table`].
#[derive(Clone)]
pub enum TableSamples {
    /// Each row is a sample.
    Rows(Rows<'static>),
    /// Each utterance is a sample.
    Sequences(Vec<Sequence>),
}

/// A table of features.
#[derive(Clone)]
pub struct Table {
    /// The features.
    pub samples: TableSamples,
    /// The names of the feature columns, if the format has names.
    pub column_names: Option<Vec<String>>,
    /// Each sample's label.
    pub labels: Option<Vec<String>>,
    /// Each sample's speaker.
    pub speakers: Option<Vec<String>>,
}

impl Reader {
    /// Reads a CSV, NPZ, NPY or LIBSVM file, recognised by its content.
    ///
    /// # Errors
    /// If the file is malformed or ambiguous, or a value is missing or not finite.
    pub fn table(&self, path: impl AsRef<Path>) -> Result<Table> {
        self.table_for(path, None, None)
    }

    /// Reads one numeric column of a CSV file, by the `label` of each row.
    ///
    /// # Errors
    /// If a column is missing, a cell is not a number, or a label occurs twice.
    pub fn values_by_label(&self, path: &Path, column: &str) -> Result<HashMap<String, f64>> {
        self.parse_text(path, |text| {
            let sheet = Sheet::parse(text, "a \"label\" column", |cell| cell == "label")?;
            let (labels, columns) =
                (sheet.names("label")?.unwrap_or_default(), [named_column(&sheet, column)?]);
            let values = read_values(&sheet, &columns, sheet.decimal_mark(&columns))?;
            let by_label: HashMap<_, _> =
                labels.into_iter().zip(values.as_slice().iter().copied()).collect();
            phonara_core::require::count("distinct labels", sheet.len(), by_label.len())
                .map(|()| by_label)
        })
    }

    /// Reads a table for a fitted model.
    ///
    /// The columns in `names` are picked from a CSV file in that order, and others are ignored.
    /// LIBSVM rows, which leave out zeros, are filled to `width`.
    ///
    /// # Errors
    /// Those of [`table`](Self::table), and if a named column is missing.
    pub fn table_for(
        &self,
        path: impl AsRef<Path>,
        names: Option<&[String]>,
        width: Option<usize>,
    ) -> Result<Table> {
        let path = path.as_ref();
        if let Some(table) = numpy::read_table(path).map_err(|error| error.in_file(path))? {
            return Ok(table);
        }
        self.parse_text(path, |text| {
            if libsvm::recognizes(text) {
                libsvm::parse(text, width)
            } else {
                from_csv(text, names)
            }
        })
    }
}

fn from_csv(text: &str, names: Option<&[String]>) -> Result<Table> {
    let expected: Vec<String> =
        names.unwrap_or_default().iter().map(|name| name.to_lowercase()).collect();
    let known = |cell: &str| RESERVED.contains(&cell) || expected.iter().any(|name| name == cell);
    let sheet = match names {
        Some([first, ..]) => {
            Sheet::parse(text, &format!("the model's columns, such as \"{first}\""), known)?
        }
        _ => Sheet::parse(text, "a \"label\" column", known)?,
    };
    let columns = match names {
        Some(names) => {
            names.iter().map(|name| named_column(&sheet, name)).collect::<Result<_>>()?
        }
        None => feature_columns(&sheet)?,
    };
    let mark = sheet.decimal_mark(&columns);
    let values = read_values(&sheet, &columns, mark)?;
    let table = Table {
        column_names: Some(columns.iter().map(|&column| sheet.header[column].clone()).collect()),
        labels: sheet.names("label")?,
        speakers: sheet.names("speaker")?,
        samples: TableSamples::Rows(values.into()),
    };
    match (sheet.names("utterance")?, sheet.column("frame")?) {
        (Some(utterances), Some(frame)) => into_sequences(table, &sheet, &utterances, frame),
        _ => Ok(table),
    }
}

fn named_column(sheet: &Sheet, name: &str) -> Result<usize> {
    sheet.column(name)?.ok_or_else(|| {
        Error::data(format!("the model needs a column \"{name}\", which is missing"))
    })
}

fn feature_columns(sheet: &Sheet) -> Result<Vec<usize>> {
    let mut columns = Vec::new();
    let mut first_in_use = true;
    for (column, name) in sheet.header.iter().enumerate() {
        // pandas writes an unnamed index this way when it saves a file for the second time.
        let unnamed = name.is_empty() || name.starts_with("Unnamed: ");
        if unnamed && (0..sheet.len()).all(|row| sheet.cell(row, column).is_empty()) {
            continue;
        }
        if unnamed && !first_in_use {
            return Err(Error::data(format!("column {} has values but no name", column + 1)));
        }
        first_in_use &= unnamed;
        if !unnamed && !RESERVED.contains(&name.to_lowercase().as_str()) {
            columns.push(named_column(sheet, name)?);
        }
    }
    if columns.is_empty() {
        return Err(Error::data("the table has no feature columns"));
    }
    Ok(columns)
}

fn read_values(sheet: &Sheet, columns: &[usize], mark: DecimalMark) -> Result<Matrix<f64>> {
    const BLOCK: usize = 1024;
    let mut values = Matrix::zeros(sheet.len(), columns.len());
    let blocks = parallel::blocks(sheet.len(), BLOCK)
        .zip(values.as_mut_slice().chunks_mut(BLOCK * columns.len()));
    parallel::try_map(blocks, |(rows, target), _| {
        let cells = rows.flat_map(|row| columns.iter().map(move |&column| (row, column)));
        target.iter_mut().zip(cells).try_for_each(|(value, (row, column))| {
            sheet.number(row, column, mark).map(|number| *value = number)
        })
    })?;
    Ok(values)
}

/// Groups rows by speaker and utterance, in order of first appearance, and sorts each by frame.
fn into_sequences(
    table: Table,
    sheet: &Sheet,
    utterances: &[String],
    frame: usize,
) -> Result<Table> {
    let TableSamples::Rows(rows) = &table.samples else { return Ok(table) };
    let mark = sheet.decimal_mark(&[frame]);
    let (mut positions, mut groups) = (HashMap::new(), Vec::<Vec<(f64, usize)>>::new());
    for (row, utterance) in utterances.iter().enumerate() {
        let speaker = table.speakers.as_ref().map(|speakers| &speakers[row]);
        let position = *positions.entry((speaker, utterance)).or_insert(groups.len());
        groups.resize_with(groups.len().max(position + 1), Vec::new);
        groups[position].push((sheet.number(row, frame, mark)?, row));
    }
    for group in &mut groups {
        group.sort_by(|a, b| a.0.total_cmp(&b.0));
        for pair in group.windows(2) {
            let ((time, before), (next_time, row)) = (pair[0], pair[1]);
            let relabelled =
                table.labels.as_ref().is_some_and(|labels| labels[before] != labels[row]);
            if relabelled || time == next_time {
                let problem =
                    if relabelled { "has more than one label" } else { "has this frame twice" };
                return Err(Error::data(format!(
                    "line {}: the utterance \"{}\" {problem}",
                    sheet.line(row),
                    utterances[row]
                )));
            }
        }
    }
    let sequence = |group: &Vec<(f64, usize)>| {
        Sequence::new(
            rows.select(&group.iter().map(|&(_, row)| row).collect::<Vec<_>>()).to_matrix(),
        )
    };
    let per_group =
        |names: Vec<String>| groups.iter().map(|group| names[group[0].1].clone()).collect();
    Ok(Table {
        samples: TableSamples::Sequences(groups.iter().map(sequence).collect()),
        labels: table.labels.map(per_group),
        speakers: table.speakers.map(per_group),
        column_names: table.column_names,
    })
}
