//! A table of features from delimited text.

use std::collections::{HashMap, HashSet};
use std::io::Read;

use phonara_core::{Error, Matrix, Result, Rows, RowsBuilder, Sequence};
use phonara_math::parallel;

use crate::numbers::DecimalMark;
use crate::sheet::{Blocks, Peeked, Sheet};
use crate::{Table, TableSamples};

/// Columns that describe a row and are never features.
const RESERVED: [&str; 4] = ["label", "speaker", "utterance", "frame"];

/// The columns of names that a table may have, over all its rows so far.
#[derive(Default)]
struct Descriptions {
    rows: usize,
    labels: Option<Vec<String>>,
    speakers: Option<Vec<String>>,
    utterances: Option<Vec<String>>,
    /// Each row's frame and line.
    frames: Vec<(f64, u64)>,
}

impl Descriptions {
    fn extend(&mut self, sheet: &Sheet) -> Result<()> {
        let frame = sheet.column("frame")?;
        let columns = [
            ("label", &mut self.labels),
            ("speaker", &mut self.speakers),
            ("utterance", &mut self.utterances),
        ];
        for (name, all) in columns.into_iter().take(2 + usize::from(frame.is_some())) {
            match (all, sheet.names(name)?) {
                (Some(all), Some(more)) => all.extend(more),
                (all @ None, more) if self.rows == 0 || more.is_none() => *all = more,
                _ => {
                    return Err(Error::data(format!(
                        "the column \"{name}\" is empty in some rows around line {}",
                        sheet.line(0)
                    )));
                }
            }
        }
        if let Some(frame) = frame.filter(|_| self.utterances.is_some()) {
            let frames = read_values(sheet, &[frame], sheet.decimal_mark(&[frame]))?;
            self.frames.extend(
                frames.as_slice().iter().enumerate().map(|(row, &frame)| (frame, sheet.line(row))),
            );
        }
        self.rows += sheet.len();
        Ok(())
    }
}

pub(super) fn read(
    text: Peeked<impl Read>,
    names: Option<&[String]>,
    memory: usize,
) -> Result<Table> {
    let expected: HashSet<String> =
        names.unwrap_or_default().iter().map(|name| name.to_lowercase()).collect();
    let wanted = match names {
        Some([first, ..]) => format!("the model's columns, such as \"{first}\""),
        _ => "a \"label\" column".to_owned(),
    };
    let mut blocks =
        Blocks::open(text, &wanted, |cell| RESERVED.contains(&cell) || expected.contains(cell))?;
    let (mut values, mut descriptions) = (RowsBuilder::new(memory), Descriptions::default());
    let (mut column_names, mut mark) = (Vec::new(), None);
    while let Some(sheet) = blocks.next()? {
        let columns =
            names.map_or_else(|| feature_columns(sheet), |names| named_columns(sheet, names))?;
        column_names = columns.iter().map(|&column| sheet.header[column].clone()).collect();
        // The first block with a comma or a point in its numbers settles the mark for the others.
        let has_mark = || {
            (0..sheet.len()).any(|row| {
                columns.iter().any(|&column| sheet.cell(row, column).contains([',', '.']))
            })
        };
        mark = mark.or_else(|| has_mark().then(|| sheet.decimal_mark(&columns)));
        values.push(&read_values(sheet, &columns, mark.unwrap_or(DecimalMark::Point))?)?;
        descriptions.extend(sheet)?;
    }
    let (rows, column_names) = (values.finish(), Some(column_names));
    if descriptions.utterances.is_some() {
        return Ok(Table { column_names, ..into_sequences(&rows, descriptions)? });
    }
    Ok(Table {
        samples: TableSamples::Rows(rows),
        column_names,
        labels: descriptions.labels,
        speakers: descriptions.speakers,
    })
}

pub(super) fn named_columns(sheet: &Sheet, names: &[impl AsRef<str>]) -> Result<Vec<usize>> {
    let missing =
        |name: &str| Error::data(format!("the model needs a column \"{name}\", which is missing"));
    sheet
        .columns(names)?
        .into_iter()
        .zip(names)
        .map(|(column, name)| column.ok_or_else(|| missing(name.as_ref())))
        .collect()
}

fn feature_columns(sheet: &Sheet) -> Result<Vec<usize>> {
    let (mut names, mut first_in_use) = (Vec::new(), true);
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
            names.push(name);
        }
    }
    if names.is_empty() {
        return Err(Error::data("the table has no feature columns"));
    }
    named_columns(sheet, &names)
}

pub(super) fn read_values(
    sheet: &Sheet,
    columns: &[usize],
    mark: DecimalMark,
) -> Result<Matrix<f64>> {
    let (mut values, task) =
        (Matrix::zeros(sheet.len(), columns.len()), 32_768usize.div_ceil(columns.len().max(1)));
    let tasks = parallel::blocks(sheet.len(), task)
        .zip(values.as_mut_slice().chunks_mut(task * columns.len().max(1)));
    parallel::try_map(tasks, |(rows, target), _| {
        let cells = rows.flat_map(|row| columns.iter().map(move |&column| (row, column)));
        target.iter_mut().zip(cells).try_for_each(|(value, (row, column))| {
            sheet.number(row, column, mark).map(|number| *value = number)
        })
    })?;
    Ok(values)
}

/// Groups rows by speaker and utterance, in order of first appearance, and sorts each by frame.
fn into_sequences(rows: &Rows<'_>, descriptions: Descriptions) -> Result<Table> {
    let Descriptions { labels, speakers, utterances, frames, .. } = descriptions;
    let utterances = utterances.unwrap_or_default();
    let (mut positions, mut groups) = (HashMap::new(), Vec::<Vec<usize>>::new());
    for (row, utterance) in utterances.iter().enumerate() {
        let speaker = speakers.as_ref().map(|speakers| &speakers[row]);
        let position = *positions.entry((speaker, utterance)).or_insert(groups.len());
        groups.resize_with(groups.len().max(position + 1), Vec::new);
        groups[position].push(row);
    }
    for group in &mut groups {
        group.sort_by(|&a, &b| frames[a].0.total_cmp(&frames[b].0));
        for &[before, row] in group.array_windows() {
            let relabelled = labels.as_ref().is_some_and(|labels| labels[before] != labels[row]);
            if relabelled || frames[before].0 == frames[row].0 {
                let problem =
                    if relabelled { "has more than one label" } else { "has this frame twice" };
                return Err(Error::data(format!(
                    "line {}: the utterance \"{}\" {problem}",
                    frames[row].1, utterances[row]
                )));
            }
        }
    }
    let per_group =
        |names: Vec<String>| groups.iter().map(|group| names[group[0]].clone()).collect();
    Ok(Table {
        samples: TableSamples::Sequences(
            groups.iter().map(|group| Sequence::new(rows.select(group).to_matrix())).collect(),
        ),
        column_names: None,
        labels: labels.map(per_group),
        speakers: speakers.map(per_group),
    })
}
