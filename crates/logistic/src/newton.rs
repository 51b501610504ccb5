//! Newton's method in the primal: all classes at once, or one at a time.

use std::ops::Range;

use phonara_core::{Error, Result};
use phonara_math::{
    Matrix, Real, ViewMut, add_gram, add_scaled, cholesky, parallel, solve_lower,
    solve_lower_transposed,
};

use crate::line_search::descend;
use crate::objective::{Objective, Point};
use crate::training::{Solution, Stopping};

/// Rows whose features are held at once.
const BLOCK: usize = 512;

/// Takes full steps in the direction that `step` gives, until the stopping rule is met.
pub(crate) fn iterate<T: Real>(
    objective: &Objective<'_, T>,
    stopping: Stopping,
    step: impl Fn(&Point<T>) -> Result<Matrix<f64>>,
) -> Result<Solution> {
    let mut point = objective.at(objective.origin())?;
    for iteration in 0..stopping.max_iterations {
        objective.context.advance("solver", iteration, None)?;
        let direction = step(&point)?;
        if stopping.is_met(&point, &direction) {
            return Ok(Solution::new(point, iteration, true));
        }
        match descend(objective, &point, &direction)? {
            Some(next) => point = next,
            None => return Ok(Solution::stalled(point, &direction, iteration)),
        }
    }
    Ok(Solution::new(point, stopping.max_iterations, false))
}

/// Newton's method, or iteratively regularised reweighted least squares: equations 6 to 8.
///
/// The step `s` minimises `½‖Φs − z‖²_W + (ν/2)‖s + w‖²`, so it solves `(ΦᵀWΦ + νI) s = −∇ℓ`.
pub(crate) fn joint<T: Real>(objective: &Objective<'_, T>, stopping: Stopping) -> Result<Solution> {
    iterate(objective, stopping, |point| step(objective, point, 0..objective.outputs))
}

/// Alternated descent: one class's Newton step at a time, the others held fixed.
pub(crate) fn alternated<T: Real>(
    objective: &Objective<'_, T>,
    stopping: Stopping,
) -> Result<Solution> {
    let mut point = objective.at(objective.origin())?;
    for sweep in 0..stopping.max_iterations {
        objective.context.advance("solver", sweep, None)?;
        let before = point.value;
        for output in 0..objective.outputs {
            let direction = step(objective, &point, output..output + 1)?;
            point = descend(objective, &point, &direction)?.unwrap_or(point);
        }
        if objective.is_symmetric() {
            // Only the penalty sees a shift common to all classes, and single steps barely move it.
            let mut parameters = point.parameters;
            parameters.center_columns(0);
            point = objective.at(parameters)?;
        }
        // Sweeps converge linearly, so much more remains than the last one gained.
        if before - point.value <= 0.1 * stopping.tolerance * point.value {
            return Ok(Solution::new(point, sweep + 1, true));
        }
    }
    Ok(Solution::new(point, stopping.max_iterations, false))
}

/// The memory of a step for this many outputs.
pub(crate) fn bytes(width: usize, outputs: usize) -> usize {
    let unknowns = (width + 1).saturating_mul(outputs);
    unknowns.saturating_mul(3 * unknowns + BLOCK).saturating_mul(size_of::<f64>())
}

/// The Newton step for some outputs, which leaves the others as they are.
fn step<T: Real>(
    objective: &Objective<'_, T>,
    point: &Point<T>,
    outputs: Range<usize>,
) -> Result<Matrix<f64>> {
    let (size, mut hessian) =
        (objective.width() + 1, likelihood_hessian(objective, point, outputs.clone())?);
    for i in 0..hessian.nrows() {
        let penalty =
            if i % size + 1 == size { objective.intercept_penalty } else { objective.penalty };
        hessian[(i, i)] = hessian[(i, i)] * (1.0 + 1e-11) + penalty.max(1e-6 * objective.penalty);
    }
    if outputs.len() == objective.targets.class_count {
        // A shift of all intercepts changes nothing, and this keeps the step from drifting along it.
        let intercepts = || (size - 1..outputs.len() * size).step_by(size);
        intercepts().for_each(|i| intercepts().for_each(|j| hessian[(i, j)] += 1.0));
    }
    let factor = cholesky(hessian.view())
        .ok_or_else(|| Error::Numerical("the Hessian is singular; raise the penalty".into()))?;
    let (mut direction, unknowns) =
        (Matrix::zeros(objective.outputs, size), outputs.start * size..outputs.end * size);
    let step = &mut direction.as_mut_slice()[unknowns.clone()];
    add_scaled(step, -1.0, &point.gradient.as_slice()[unknowns]);
    solve_lower(factor.view(), ViewMut::row_major(step, 1, factor.nrows()).t());
    solve_lower_transposed(factor.view(), ViewMut::row_major(step, 1, factor.nrows()).t());
    Ok(direction)
}

/// `Σᵢ wᵢ (diag(pᵢ) − pᵢpᵢᵀ) ⊗ φᵢφᵢᵀ` for some outputs, where `φ` ends with a 1.
fn likelihood_hessian<T: Real>(
    objective: &Objective<'_, T>,
    point: &Point<T>,
    outputs: Range<usize>,
) -> Result<Matrix<f64>> {
    let (size, weights) = (objective.width() + 1, &objective.targets.weights);
    let probabilities: Vec<Vec<f64>> =
        outputs.clone().map(|output| point.probabilities(output).collect()).collect();
    let scale = objective.rows as f64 / probabilities[0].len() as f64;
    let (mut hessian, mut features) =
        (Matrix::zeros(outputs.len() * size, outputs.len() * size), Matrix::default());
    for rows in parallel::blocks(probabilities[0].len(), BLOCK) {
        let mut coupled =
            Matrix::zeros(rows.len(), if outputs.len() > 1 { outputs.len() * size } else { 0 });
        for (k, output) in outputs.clone().enumerate() {
            if k == 0 || !objective.design.map.is_shared() {
                objective.design.features(
                    objective.design.map,
                    output,
                    &rows.clone().collect::<Vec<_>>(),
                    &mut features,
                    objective.context,
                )?;
            }
            let weighted = |factor: fn(f64) -> f64| {
                let factors: Vec<f64> =
                    rows.clone().map(|i| weights[i].sqrt() * factor(probabilities[k][i])).collect();
                Matrix::from_fn(rows.len(), size, |i, j| {
                    factors[i] * features.row(i).get(j).map_or(1.0, |value| value.wide())
                })
            };
            let (own, alone) = (k * size..(k + 1) * size, outputs.len() == 1);
            let diagonal = weighted(if alone { |p| (p * (1.0 - p)).sqrt() } else { f64::sqrt });
            add_gram(
                hessian.view_mut().rows(own.clone()).columns(own.clone()),
                scale,
                diagonal.t(),
            );
            if !alone {
                coupled.view_mut().columns(own).copy_from(weighted(|p| p).view());
            }
        }
        if outputs.len() > 1 {
            // Rounded probabilities can sum to just over one, which must not make the matrix indefinite.
            add_gram(hessian.view_mut(), -scale * (1.0 - 8.0 * T::epsilon().wide()), coupled.t());
        }
    }
    Ok(hessian)
}
