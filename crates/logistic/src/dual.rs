//! Exact kernel logistic regression, by Newton's method in the dual.

use phonara_core::{Error, Result};
use phonara_math::{
    Matrix, Real, View, ViewMut, add_gram, add_scaled, cholesky, product, solve_lower,
    solve_lower_transposed, sum,
};

use crate::newton::iterate;
use crate::objective::{Objective, Point};
use crate::training::{Solution, Stopping};

/// The prior variance that a free intercept has within the Hessian. It only damps the steps a
/// little, and does not move the optimum.
const FREE_INTERCEPT: f64 = 1e4;

/// The memory of a step.
pub(crate) fn bytes(rows: usize, classes: usize) -> usize {
    rows.saturating_mul(rows).saturating_mul((classes + 6) * size_of::<f64>())
}

/// Minimises over one coefficient for each row and output: `f = Ωα + b`, penalised by `αᵀΩα`.
///
/// The step solves equation 11, `(Ω/ν + W⁻¹) v = h`, where `h` is the gradient times `1/ν`. For
/// many classes, `W = D − D R (RᵀDR)⁻¹ RᵀD` with `D = diag(w p)`, and `R` stacking identities. So
/// `(Ω/ν + W⁻¹)⁻¹ = E − E R (Σ_c E_c)⁻¹ RᵀE`, with `E_c = (Ω/ν + D_c⁻¹)⁻¹` for each class.
pub(crate) fn minimize<T: Real>(
    objective: &Objective<'_, T>,
    gram: &Matrix<f64>,
    stopping: Stopping,
) -> Result<Solution> {
    iterate(objective, stopping, |point| step(objective, gram, point))
}

fn singular() -> Error {
    Error::Numerical("the dual system is singular; raise the penalty".into())
}

fn times(matrix: &Matrix<f64>, vector: &[f64]) -> Vec<f64> {
    let mut result = vec![0.0; vector.len()];
    product(
        ViewMut::row_major(&mut result, 1, vector.len()),
        View::row_major(vector, 1, vector.len()),
        matrix.view(),
    );
    result
}

fn step<T: Real>(
    objective: &Objective<'_, T>,
    gram: &Matrix<f64>,
    point: &Point<T>,
) -> Result<Matrix<f64>> {
    let (rows, penalty, y) = (gram.nrows(), objective.penalty, objective.targets);
    let intercept_variance = if objective.intercept_penalty > 0.0 {
        objective.intercept_penalty.recip()
    } else {
        FREE_INTERCEPT
    };
    // The landmarks are in the rows' own order, and the design has shuffled the rows.
    let by_row = |value: &dyn Fn(usize, f64) -> f64, class: usize| {
        let mut values = vec![0.0; rows];
        point
            .probabilities(class)
            .enumerate()
            .for_each(|(i, p)| values[objective.design.order[i]] = y.weights[i] * value(i, p));
        values
    };

    let (mut total, mut carried, mut parts) =
        (Matrix::zeros(rows, rows), vec![0.0; rows], Vec::new());
    for class in 0..y.class_count {
        objective.context.proceed()?;
        let masses = by_row(&|_, p| p, class);
        if class == objective.outputs {
            // The reference class has no freedom, so its `E` is its `D`.
            (0..rows).for_each(|i| total[(i, i)] += masses[i]);
            continue;
        }
        let inverse = inverse_system(&masses, |i, j| gram[(i, j)] / penalty + intercept_variance)?;
        let gradient = point.gradient.row(class);
        let solved = times(
            &inverse,
            &gradient[..rows]
                .iter()
                .map(|g| g / penalty + intercept_variance * gradient[rows])
                .collect::<Vec<_>>(),
        );
        total.add_scaled(1.0, &inverse);
        add_scaled(&mut carried, 1.0, &solved);
        parts.push((inverse, solved));
    }
    let factor = cholesky(total.view()).ok_or_else(singular)?;
    solve_lower(factor.view(), ViewMut::row_major(&mut carried, 1, rows).t());
    solve_lower_transposed(factor.view(), ViewMut::row_major(&mut carried, 1, rows).t());

    let mut direction = Matrix::zeros(objective.outputs, rows + 1);
    for (class, (target, (inverse, mut v))) in direction.iter_rows_mut().zip(parts).enumerate() {
        add_scaled(&mut v, -1.0, &times(&inverse, &carried));
        let residuals = by_row(&|i, p| p - f64::from(y.classes[i] == class), class);
        (0..rows).for_each(|i| {
            target[i] = (v[i] - residuals[i]) / penalty - point.parameters[(class, i)]
        });
        target[rows] = intercept_variance * (sum(&v) - point.gradient[(class, rows)]);
    }
    Ok(direction)
}

/// `(K + D⁻¹)⁻¹ = √D (I + √D K √D)⁻¹ √D`, which stays accurate as masses vanish.
fn inverse_system(masses: &[f64], prior: impl Fn(usize, usize) -> f64) -> Result<Matrix<f64>> {
    let (rows, roots) = (masses.len(), masses.iter().map(|mass| mass.sqrt()).collect::<Vec<_>>());
    let mut system =
        Matrix::from_fn(rows, rows, |i, j| f64::from(i == j) + roots[i] * prior(i, j) * roots[j]);
    let factor = cholesky(system.view()).ok_or_else(singular)?;
    let mut half = Matrix::from_fn(rows, rows, |i, j| if i == j { roots[i] } else { 0.0 });
    solve_lower(factor.view(), half.view_mut());
    system.as_mut_slice().fill(0.0);
    add_gram(system.view_mut(), 1.0, half.t());
    system.mirror_lower();
    Ok(system)
}
