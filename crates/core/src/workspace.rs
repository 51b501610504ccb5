//! Memory and threads for prediction.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use phonara_math::{Matrix, Real, Scratch, parallel};

use crate::Rows;

/// Working memory that [`predict_proba_into`](crate::Classifier::predict_proba_into) reuses.
#[derive(Debug, Default)]
pub struct Workspace {
    scratch: Scratch,
    threaded: bool,
    /// Matrices that steps have written. One is free again once no rows refer to it.
    outputs: Vec<Arc<dyn Any + Send + Sync>>,
}

impl Workspace {
    /// Rows scored together: their kernel values stay within the processor's cache.
    pub(crate) const BLOCK: usize = 128;

    /// An empty workspace. Predictions with it stay on the calling thread.
    pub fn new() -> Self {
        Self::default()
    }

    /// A workspace that spreads large batches over the threads.
    pub fn threaded() -> Self {
        Self { threaded: true, ..Self::default() }
    }

    /// Runs `work` on the calling thread, with a workspace made of `scratch`.
    pub(crate) fn borrowing<T>(scratch: &mut Scratch, work: impl FnOnce(&mut Self) -> T) -> T {
        let mut workspace = Self { scratch: std::mem::take(scratch), ..Self::new() };
        let result = work(&mut workspace);
        *scratch = workspace.scratch;
        result
    }

    /// The spare matrices.
    pub fn scratch(&mut self) -> &mut Scratch {
        &mut self.scratch
    }

    /// New rows, which `work` writes as in [`for_each_block`](Self::for_each_block). Their memory
    /// is used again after they are dropped.
    pub fn map_rows<T: Real>(
        &mut self,
        (rows, width): (usize, usize),
        work: impl Fn(Range<usize>, &mut [T], &mut Scratch) + Sync,
    ) -> Rows<'static> {
        let is_free = |output: &Arc<dyn Any + Send + Sync>| {
            Arc::strong_count(output) == 1 && output.is::<Matrix<T>>()
        };
        let free = self.outputs.iter().position(is_free).map(|free| self.outputs.swap_remove(free));
        let mut output =
            free.and_then(|free| free.downcast::<Matrix<T>>().ok()).unwrap_or_default();
        let matrix = Arc::make_mut(&mut output);
        matrix.reshape(rows, width);
        self.for_each_block(matrix.as_mut_slice(), width, work);
        self.outputs.push(output.clone());
        Rows::shared(output)
    }

    /// Calls `work` for each block of rows, with the part of `output` that holds `width` values
    /// for each of those rows.
    pub fn for_each_block<T: Send>(
        &mut self,
        output: &mut [T],
        width: usize,
        work: impl Fn(Range<usize>, &mut [T], &mut Scratch) + Sync,
    ) {
        let rows = output.len() / width;
        let blocks =
            parallel::blocks(rows, Self::BLOCK).zip(output.chunks_mut(Self::BLOCK * width));
        if self.threaded && rows > 2 * Self::BLOCK {
            parallel::map(blocks, |(rows, output), scratch| work(rows, output, scratch));
        } else {
            blocks.for_each(|(rows, output)| work(rows, output, &mut self.scratch));
        }
    }
}
