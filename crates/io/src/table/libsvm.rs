//! LIBSVM's sparse text format: a label, then `index:value` pairs.

use phonara_core::{Error, Matrix, Result, RowsBuilder};

use crate::{Table, TableSamples, limits, text};

fn data_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let uncommented = text::lines(text).filter(|(_, line)| !line.starts_with('#'));
    uncommented.map(|(number, line)| (number, line.split_once(" #").map_or(line, |parts| parts.0)))
}

fn pair(token: &str) -> Option<(usize, f64)> {
    let (index, value) = token.split_once(':')?;
    Some((index.parse().ok()?, value.parse().ok()?))
}

pub(crate) fn recognizes(text: &str) -> bool {
    let first_pair = data_lines(text).take(20).find_map(|(_, line)| line.split_whitespace().nth(1));
    first_pair.and_then(pair).is_some()
}

/// Indices count from 1, as LIBSVM's do. Files that count from 0 are refused rather than guessed
/// at, since a test file without its first column would look like the other kind.
pub(crate) fn parse(text: &str, width: Option<usize>, memory: usize) -> Result<Table> {
    let (mut labels, mut cells) = (Vec::new(), Vec::new());
    for (number, line) in data_lines(text) {
        let mut tokens = line.split_whitespace();
        labels.extend(tokens.next().map(text::name));
        for token in tokens {
            let fault =
                |problem: &str| Error::data(format!("line {number}: \"{token}\" {problem}"));
            match pair(token).filter(|(_, value)| value.is_finite()) {
                Some((0, _)) => {
                    return Err(fault(
                        "has index 0; LIBSVM counts from 1 (in scikit-learn, pass zero_based=False)",
                    ));
                }
                Some((index, _)) if width.is_some_and(|width| index > width) => {
                    return Err(fault("lies beyond the model's columns"));
                }
                Some((index, value)) => cells.push((labels.len() - 1, index - 1, value)),
                None => return Err(fault("is not an index and a finite value")),
            }
        }
    }
    let width = width.or(cells.iter().map(|cell| cell.1 + 1).max()).unwrap_or(1);
    // The rows are made dense, so a stray huge index must not decide the allocation.
    limits::COLUMNS.check(width as u64)?;
    limits::VALUES_IN_MEMORY.check((labels.len() * width) as u64)?;
    let (mut values, mut cells) = (RowsBuilder::new(memory), cells.into_iter().peekable());
    for rows in phonara_math::parallel::blocks(labels.len(), (1usize << 20).div_ceil(width)) {
        let mut block = Matrix::<f64>::zeros(rows.len(), width);
        while let Some((row, column, value)) = cells.next_if(|cell| cell.0 < rows.end) {
            block[(row - rows.start, column)] = value;
        }
        values.push(&block)?;
    }
    Ok(Table {
        samples: TableSamples::Rows(values.finish()),
        column_names: None,
        labels: Some(labels),
        speakers: None,
    })
}
