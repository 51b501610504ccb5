//! The frames of many sequences as one table, for models that learn frame by frame.

use std::ops::Range;

use phonara_math::{Matrix, View};

use crate::{Recordings, Result, Sequence, Targets, require};

/// The frames of every sample, one sample after another.
#[derive(Clone, Debug)]
pub struct Frames {
    /// One row for each frame.
    pub values: Matrix<f32>,
    /// The rows of each sample.
    pub samples: Vec<Range<usize>>,
}

impl Frames {
    /// Collects the frames within each sample's span.
    ///
    /// # Errors
    /// If a sequence is invalid or their widths differ.
    pub fn collect(x: &Recordings<'_, Sequence>) -> Result<Self> {
        let parts: Vec<_> = x
            .map(|_, sequence| {
                Ok(sequence.sample_frames().map(View::to_matrix).collect::<Vec<_>>())
            })?
            .into_iter()
            .flatten()
            .collect();
        Self::stack(&parts)
    }

    /// Joins the frames of single samples.
    ///
    /// # Errors
    /// If their widths differ.
    pub fn stack(parts: &[Matrix<f32>]) -> Result<Self> {
        let (width, mut end) = (parts.first().map_or(0, Matrix::ncols), 0);
        parts.iter().try_for_each(|part| require::count("columns", width, part.ncols()))?;
        let rows = |part: &Matrix<f32>| {
            end += part.nrows();
            end - part.nrows()..end
        };
        Ok(Self {
            samples: parts.iter().map(rows).collect(),
            values: Matrix::stack(width, parts.iter()),
        })
    }

    /// The targets of the frames. Those of one sample share a group, so no split separates them.
    pub fn targets(&self, y: &Targets) -> Targets {
        let owners: Vec<usize> = self
            .samples
            .iter()
            .enumerate()
            .flat_map(|(sample, rows)| rows.clone().map(move |_| sample))
            .collect();
        let mut targets = y.select(&owners);
        targets.groups.get_or_insert(owners);
        targets
    }
}

impl Sequence {
    /// The frames of each sample.
    pub fn sample_frames(&self) -> impl Iterator<Item = View<'_, f32>> {
        let spans = self.sample_spans().into_owned();
        spans.into_iter().map(|span| self.frames.view().rows(self.frames_in(span)))
    }
}

impl Recordings<'_, Sequence> {
    /// Calls `score` with the frames of each sample and its run of `scores`, in parallel.
    pub fn score_each(
        &self,
        scores: &mut [f64],
        score: impl Fn(View<'_, f32>, &mut [f64]) -> Result<()> + Sync,
    ) -> Result<()> {
        let width = scores.len() / self.sample_count().max(1);
        let parts = self.map(|index, sequence| {
            let mut part = vec![0.0; self.samples_of(index).len() * width];
            sequence
                .sample_frames()
                .zip(part.chunks_mut(width))
                .try_for_each(|(frames, target)| score(frames, target))?;
            Ok(part)
        })?;
        scores.copy_from_slice(&parts.concat());
        Ok(())
    }
}
