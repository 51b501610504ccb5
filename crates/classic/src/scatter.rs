//! Class means and covariances, summed in blocks that can be merged.

use phonara_core::{Error, Result, Rows, Scaler, Targets};
use phonara_math::{Matrix, Real, Scratch, add_gram, add_scaled, cholesky, parallel};

/// Weighted sums of rows that are already near the origin.
pub(crate) struct Scatter {
    pub(crate) weights: Vec<f64>,
    sums: Matrix<f64>,
    /// The lower triangle of Σ w x xᵀ over all classes.
    squares: Matrix<f64>,
}

impl Scatter {
    pub(crate) fn new(classes: usize, width: usize) -> Self {
        Self {
            weights: vec![0.0; classes],
            sums: Matrix::zeros(classes, width),
            squares: Matrix::zeros(width, width),
        }
    }

    /// The sums of one block, whose rows have the given classes and weights. It is overwritten.
    pub(crate) fn of_block<T: Real>(
        block: &mut Matrix<T>,
        classes: usize,
        targets: impl Iterator<Item = (usize, f64)>,
    ) -> Self {
        let width = block.ncols();
        let (mut weights, mut sums) = (vec![0.0; classes], Matrix::<T>::zeros(classes, width));
        for (row, (class, weight)) in block.iter_rows_mut().zip(targets) {
            weights[class] += weight;
            add_scaled(sums.row_mut(class), T::of(weight), row);
            if weight != 1.0 {
                row.iter_mut().for_each(|value| *value *= T::of(weight.sqrt()));
            }
        }
        let mut squares = Matrix::<T>::zeros(width, width);
        add_gram(squares.view_mut(), T::one(), block.t());
        Self { weights, sums: sums.cast(), squares: squares.cast() }
    }

    /// The sums of all scaled rows of `x`.
    pub(crate) fn of_rows(x: &Rows<'_>, scaler: &Scaler, y: &Targets) -> Self {
        fn part<T: Real>(
            x: &Rows<'_>,
            scaler: &Scaler,
            y: &Targets,
            rows: std::ops::Range<usize>,
            scratch: &mut Scratch,
        ) -> Scatter {
            let mut block = scaler.read::<T>(x, rows.clone(), scratch);
            let part = Scatter::of_block(
                &mut block,
                y.class_count,
                rows.map(|i| (y.classes[i], y.weights[i])),
            );
            scratch.give(block);
            part
        }
        let part = if x.is_double() { part::<f64> } else { part::<f32> };
        let mut total = Self::new(y.class_count, x.ncols());
        let blocks = parallel::blocks(x.nrows(), 1024.max(4 * x.ncols()));
        parallel::reduce(
            blocks,
            |rows, scratch| part(x, scaler, y, rows, scratch),
            |part| total.merge(&part),
        );
        total
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        add_scaled(&mut self.weights, 1.0, &other.weights);
        self.sums.add_scaled(1.0, &other.sums);
        self.squares.add_scaled(1.0, &other.squares);
    }

    pub(crate) fn total_weight(&self) -> f64 {
        self.weights.iter().sum()
    }

    /// One row for each class; zeros for a class without weight.
    pub(crate) fn means(&self) -> Matrix<f64> {
        let (classes, width) = self.sums.shape();
        Matrix::from_fn(classes, width, |c, j| {
            if self.weights[c] > 0.0 { self.sums[(c, j)] / self.weights[c] } else { 0.0 }
        })
    }

    pub(crate) fn grand_mean(&self) -> Vec<f64> {
        let mut mean = vec![0.0; self.sums.ncols()];
        self.sums
            .iter_rows()
            .for_each(|sum| add_scaled(&mut mean, self.total_weight().recip(), sum));
        mean
    }

    /// Rows `√prior · (class mean − origin)`, whose Gram matrix is the between-class covariance.
    pub(crate) fn spread(&self, origin: &[f64]) -> Matrix<f64> {
        let (means, total) = (self.means(), self.total_weight());
        Matrix::from_fn(means.nrows(), means.ncols(), |c, j| {
            (self.weights[c] / total).sqrt() * (means[(c, j)] - origin[j])
        })
    }

    /// The Cholesky factor of the pooled within-class covariance, moved by `shrinkage` towards a
    /// multiple of the identity. A small ridge keeps it defined when columns depend on each other.
    pub(crate) fn within_factor(&self, shrinkage: f64) -> Result<Matrix<f64>> {
        let width = self.squares.nrows();
        let mean_diagonal =
            |m: &Matrix<f64>| (0..width).map(|j| m[(j, j)]).sum::<f64>() / width as f64;
        let mut within = self.squares.clone();
        within.scale(self.total_weight().recip());
        let scale = mean_diagonal(&within).max(1e-30);
        add_gram(within.view_mut(), -1.0, self.spread(&vec![0.0; width]).t());
        let target = mean_diagonal(&within).max(0.0);
        within.scale(1.0 - shrinkage);
        within.add_to_diagonal(shrinkage * target);
        [1e-6, 1e-4, 1e-2]
            .into_iter()
            .find_map(|ridge| {
                within.add_to_diagonal(ridge * scale);
                cholesky(within.view())
            })
            .ok_or_else(|| Error::Numerical("the within-class covariance is not positive".into()))
    }
}
