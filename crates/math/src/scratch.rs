//! Reusable working memory.

use crate::{Matrix, Real};

/// A stack of spare matrices. A loop that gives back what it takes stops allocating.
#[derive(Debug, Default)]
pub struct Scratch {
    pub(crate) singles: Vec<Matrix<f32>>,
    pub(crate) doubles: Vec<Matrix<f64>>,
}

impl Scratch {
    /// A matrix of this shape with unspecified values.
    pub fn take<T: Real>(&mut self, rows: usize, columns: usize) -> Matrix<T> {
        let mut matrix = T::spares(self).pop().unwrap_or_default();
        matrix.reshape(rows, columns);
        matrix
    }

    /// Keeps `matrix` for a later [`take`](Self::take). Give back in the reverse order of taking.
    pub fn give<T: Real>(&mut self, matrix: Matrix<T>) {
        T::spares(self).push(matrix);
    }
}
