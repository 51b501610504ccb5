//! Memory and threads for prediction.

use std::ops::Range;

use phonara_math::{Scratch, parallel};

/// Working memory that [`predict_proba_into`](crate::Classifier::predict_proba_into) reuses.
#[derive(Debug, Default)]
pub struct Workspace {
    scratch: Scratch,
    threaded: bool,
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
        let mut workspace = Self { scratch: std::mem::take(scratch), threaded: false };
        let result = work(&mut workspace);
        *scratch = workspace.scratch;
        result
    }

    /// The spare matrices.
    pub fn scratch(&mut self) -> &mut Scratch {
        &mut self.scratch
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
