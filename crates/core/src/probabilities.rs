//! From blocks of scores to a column-major matrix of probabilities.

use std::ops::Range;

use nalgebra::DMatrix;
use phonara_math::{
    Matrix, add_scaled, parallel, request_huge_pages, softmax_columns, softmax_columns_into,
};

use crate::{Result, Workspace};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Scale {
    Linear,
    Logarithmic,
}

/// The softmax of each sample's scores, which `score` writes for a block of samples at a time, one
/// sample a column.
pub(crate) fn normalize_blocks(
    samples: usize,
    classes: usize,
    scale: Scale,
    score: impl Fn(Range<usize>, &mut Matrix<f64>, &mut Workspace) -> Result<()> + Sync,
) -> Result<DMatrix<f64>> {
    let mut values = vec![0.0; samples * classes];
    request_huge_pages(&mut values);
    let task = (samples / 32)
        .next_multiple_of(Workspace::BLOCK)
        .clamp(2 * Workspace::BLOCK, 64 * Workspace::BLOCK);
    // The scores of many classes stay in the cache only for fewer samples.
    let block = if classes > 200 { Workspace::BLOCK / 2 } else { Workspace::BLOCK };
    let mut columns: Vec<_> =
        values.chunks_mut(samples.max(1)).map(|column| column.chunks_mut(task)).collect();
    let tasks = parallel::blocks(samples, task)
        .map(|rows| (rows, columns.iter_mut().flat_map(Iterator::next).collect::<Vec<_>>()));
    parallel::try_map(tasks, |(rows, mut targets), scratch| {
        Workspace::borrowing(scratch, |workspace| {
            parallel::blocks(rows.len(), block).try_for_each(|block| {
                let mut tile = workspace.scratch().take::<f64>(classes, block.len());
                score(rows.start + block.start..rows.start + block.end, &mut tile, workspace)?;
                normalize(&mut tile, scale, &mut targets, block);
                workspace.scratch().give(tile);
                Ok::<_, crate::Error>(())
            })
        })
    })?;
    Ok(DMatrix::from_vec(samples, classes, values))
}

fn normalize(
    tile: &mut Matrix<f64>,
    scale: Scale,
    targets: &mut [&mut [f64]],
    block: Range<usize>,
) {
    if scale == Scale::Linear {
        return softmax_columns_into(tile, targets, block.start);
    }
    let normalizers = &mut [0.0; Workspace::BLOCK][..block.len()];
    targets
        .iter_mut()
        .zip(tile.iter_rows())
        .for_each(|(target, row)| target[block.clone()].copy_from_slice(row));
    softmax_columns(tile, normalizers);
    targets.iter_mut().for_each(|target| add_scaled(&mut target[block.clone()], -1.0, normalizers));
}
