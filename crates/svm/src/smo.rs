//! Sequential minimal optimisation of a few coefficients whose kernel matrix is at hand.

use phonara_math::{Matrix, Real, largest_of};

/// The curvature assumed along a direction in which the kernel is flat.
const FLAT: f64 = 1e-12;

/// The dual in signed coefficients `β = yα`: minimise `½ βᵀKβ − yᵀβ` subject to `Σβ = 0` and
/// `lower ≤ β ≤ upper`. A residual is `y − Kβ`, the negative gradient.
pub(crate) struct Dual<T> {
    pub(crate) coefficients: Vec<f64>,
    pub(crate) lower: Vec<f64>,
    pub(crate) upper: Vec<f64>,
    pub(crate) residuals: Vec<T>,
}

impl<T: Real> Dual<T> {
    pub(crate) fn can_rise(&self, i: usize) -> bool {
        self.coefficients[i] < self.upper[i]
    }

    pub(crate) fn can_fall(&self, i: usize) -> bool {
        self.coefficients[i] > self.lower[i]
    }

    /// Steps until no pair violates optimality by `tolerance`, and returns the number of steps.
    ///
    /// Each step raises the coefficient with the largest residual, and lowers the one that then
    /// gains most by a second-order estimate (Fan, Chen and Lin).
    pub(crate) fn optimize(
        &mut self,
        kernel: &Matrix<T>,
        tolerance: f64,
        max_steps: usize,
    ) -> usize {
        let size = self.coefficients.len();
        let diagonal: Vec<T> = (0..size).map(|i| kernel[(i, i)]).collect();
        // Added to a residual, these take it out of a search.
        let barrier = |open: bool| if open { T::zero() } else { T::infinity() };
        let (mut no_rise, mut no_fall): (Vec<T>, Vec<T>) =
            (0..size).map(|i| (barrier(self.can_rise(i)), barrier(self.can_fall(i)))).unzip();
        let mut work = vec![T::zero(); size];
        for step in 0..max_steps {
            let (i, highest) = largest_of(
                &mut work,
                [&self.residuals, &no_rise],
                #[inline(always)]
                |[residual, barrier]| residual - barrier,
            );
            let (own, least_gap) = (diagonal[i], T::of(tolerance));
            let gain = |[residual, barrier, other, shared]: [T; 4]| {
                let (gap, curvature) =
                    (highest - residual - barrier, own + other - shared - shared);
                let gap = if gap > least_gap { gap } else { T::zero() };
                gap * gap / if curvature > T::of(FLAT) { curvature } else { T::of(FLAT) }
            };
            let (j, best) =
                largest_of(&mut work, [&self.residuals, &no_fall, &diagonal, kernel.row(i)], gain);
            if best <= T::zero() {
                return step;
            }
            let curvature = (own + diagonal[j] - kernel[(i, j)] - kernel[(i, j)]).wide().max(FLAT);
            let (room_above, room_below) =
                (self.upper[i] - self.coefficients[i], self.coefficients[j] - self.lower[j]);
            let amount =
                ((highest - self.residuals[j]).wide() / curvature).min(room_above).min(room_below);
            self.coefficients[i] =
                if amount == room_above { self.upper[i] } else { self.coefficients[i] + amount };
            self.coefficients[j] =
                if amount == room_below { self.lower[j] } else { self.coefficients[j] - amount };
            phonara_math::add_scaled(&mut self.residuals, T::of(-amount), kernel.row(i));
            phonara_math::add_scaled(&mut self.residuals, T::of(amount), kernel.row(j));
            for k in [i, j] {
                (no_rise[k], no_fall[k]) = (barrier(self.can_rise(k)), barrier(self.can_fall(k)));
            }
        }
        max_steps
    }
}
