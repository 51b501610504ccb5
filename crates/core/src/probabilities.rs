//! From blocks of scores to a column-major matrix of probabilities.

use std::ops::Range;

use nalgebra::DMatrix;
use phonara_math::{Scratch, add_scaled, parallel, request_huge_pages, softmax_columns, transpose};

use crate::{Result, Workspace};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Scale {
    Linear,
    Logarithmic,
}

/// The softmax of each sample's scores, which `score` writes for a block of samples at a time.
pub(crate) fn normalize_blocks(
    samples: usize,
    classes: usize,
    scale: Scale,
    score: impl Fn(Range<usize>, &mut [f64], &mut Scratch) -> Result<()> + Sync,
) -> Result<DMatrix<f64>> {
    let mut values = vec![0.0; samples * classes];
    request_huge_pages(&mut values);
    let task = (samples / 32)
        .next_multiple_of(Workspace::BLOCK)
        .clamp(2 * Workspace::BLOCK, 64 * Workspace::BLOCK);
    let mut columns: Vec<_> =
        values.chunks_mut(samples.max(1)).map(|column| column.chunks_mut(task)).collect();
    let tasks = parallel::blocks(samples, task)
        .map(|rows| (rows, columns.iter_mut().flat_map(Iterator::next).collect::<Vec<_>>()));
    parallel::try_map(tasks, |(rows, mut targets), scratch| {
        parallel::blocks(rows.len(), Workspace::BLOCK).try_for_each(|block| {
            let mut scores = scratch.take::<f64>(block.len(), classes);
            score(
                rows.start + block.start..rows.start + block.end,
                scores.as_mut_slice(),
                scratch,
            )?;
            let (mut tile, normalizers) = (
                scratch.take::<f64>(classes, block.len()),
                &mut [0.0; Workspace::BLOCK][..block.len()],
            );
            transpose(scores.as_slice(), classes, tile.as_mut_slice(), block.len());
            let write = |tile: &phonara_math::Matrix<f64>, targets: &mut [&mut [f64]]| {
                targets
                    .iter_mut()
                    .zip(tile.iter_rows())
                    .for_each(|(target, row)| target[block.clone()].copy_from_slice(row));
            };
            if scale == Scale::Logarithmic {
                write(&tile, &mut targets);
            }
            softmax_columns(&mut tile, normalizers);
            match scale {
                Scale::Linear => write(&tile, &mut targets),
                Scale::Logarithmic => targets
                    .iter_mut()
                    .for_each(|target| add_scaled(&mut target[block.clone()], -1.0, normalizers)),
            }
            scratch.give(tile);
            scratch.give(scores);
            Ok::<_, crate::Error>(())
        })
    })?;
    Ok(DMatrix::from_vec(samples, classes, values))
}
