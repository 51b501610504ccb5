//! A MIDA-style refinement of discriminant directions.
//!
//! Demuynck's mutual information discriminant analysis lets each class have its own covariance.
//! This is a reconstruction from that idea, not his algorithm.

use phonara_core::{Context, Result};
use phonara_math::{Matrix, cholesky, parallel, solve_lower, solve_lower_transposed};

const ITERATIONS: usize = 60;

/// `ln|A S Aᵀ|` and half its gradient, `(A S Aᵀ)⁻¹ A S`.
fn log_volume(a: &Matrix<f64>, covariance: &Matrix<f64>) -> Option<(f64, Matrix<f64>)> {
    let mut slope = a.view().times(covariance.view());
    let factor = cholesky(slope.view().times(a.t()).view())?;
    solve_lower(factor.view(), slope.view_mut());
    solve_lower_transposed(factor.view(), slope.view_mut());
    Some(((0..a.nrows()).map(|j| 2.0 * factor[(j, j)].ln()).sum(), slope))
}

fn evaluate(a: &Matrix<f64>, terms: &[(f64, Matrix<f64>)]) -> Option<(f64, Matrix<f64>)> {
    let (mut value, mut gradient) = (0.0, Matrix::zeros(a.nrows(), a.ncols()));
    for (part, (weight, _)) in
        parallel::map(terms, |(_, covariance), _| log_volume(a, covariance)).into_iter().zip(terms)
    {
        let (volume, slope) = part?;
        value += weight * volume;
        gradient.add_scaled(*weight, &slope);
    }
    Some((value, gradient))
}

/// Climbs `ln|A T Aᵀ| − Σ_c p_c ln|A S_c Aᵀ|` from `start`, by gradient steps with momentum.
///
/// `terms` holds the total covariance with weight 1, and each class's with weight `−p_c`, in
/// coordinates in which the pooled within-class covariance is the identity.
pub(crate) fn maximize(
    start: Matrix<f64>,
    terms: &[(f64, Matrix<f64>)],
    context: &Context<'_>,
) -> Result<Matrix<f64>> {
    let Some((mut value, mut gradient)) = evaluate(&start, terms) else { return Ok(start) };
    let (mut velocity, mut a, mut rate) = (Matrix::zeros(start.nrows(), start.ncols()), start, 0.5);
    for _ in 0..ITERATIONS {
        context.proceed()?;
        velocity.scale(0.8);
        velocity.add_scaled(rate, &gradient);
        let mut trial = a.clone();
        trial.add_scaled(1.0, &velocity);
        match evaluate(&trial, terms) {
            Some(better) if better.0 > value => {
                ((value, gradient), a, rate) = (better, trial, 1.1 * rate)
            }
            _ => {
                velocity.scale(0.0);
                rate /= 2.0;
            }
        }
    }
    Ok(a)
}
