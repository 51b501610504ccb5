//! From features and settings to a fitted expansion.

use phonara_core::{ClassWeights, Context, Error, Report, Result, Rows, Targets, require};
use phonara_kernel::Expansion;
use phonara_math::{Matrix, Real, all_finite};

use crate::design::{Design, FeatureMap};
use crate::fast;
use crate::objective::{CURVATURES, Objective, Point, inner};
use crate::preconditioner::Effort;

/// When a solver stops.
#[derive(Clone, Copy)]
pub(crate) struct Stopping {
    pub(crate) tolerance: f64,
    pub(crate) max_iterations: usize,
}

/// The fall that a Newton-like `direction` promises, as a fraction of the objective.
fn promised_fall(point: &Point, direction: &Matrix<f64>) -> f64 {
    (0.5 * inner(&point.gradient, direction) / point.value).abs()
}

impl Stopping {
    pub(crate) fn is_met(&self, point: &Point, direction: &Matrix<f64>) -> bool {
        promised_fall(point, direction) <= self.tolerance
    }
}

/// Where a solver ended.
pub(crate) struct Solution {
    pub(crate) parameters: Matrix<f64>,
    pub(crate) report: Report,
}

impl Solution {
    pub(crate) fn new(point: Point, iterations: usize, converged: bool) -> Self {
        Self {
            parameters: point.parameters,
            report: Report::new(iterations, converged).with("objective", point.value),
        }
    }

    /// The end of a solver whose line search failed. That is convergence if rounding explains it.
    pub(crate) fn stalled<T: Real>(
        point: Point,
        direction: &Matrix<f64>,
        iterations: usize,
    ) -> Self {
        let converged = promised_fall(&point, direction) < T::epsilon().wide().sqrt();
        Self::new(point, iterations, converged)
    }
}

/// The settings that linear and kernel logistic regression share.
#[derive(Clone, Debug)]
pub(crate) struct Training {
    pub(crate) penalty: Option<f64>,
    pub(crate) class_weights: ClassWeights,
    pub(crate) tolerance: Option<f64>,
    pub(crate) max_iterations: usize,
}

impl Default for Training {
    fn default() -> Self {
        Self {
            penalty: None,
            class_weights: ClassWeights::Uniform,
            tolerance: None,
            max_iterations: 500,
        }
    }
}

impl Training {
    pub(crate) fn validate(&self) -> Result<()> {
        self.penalty.map_or(Ok(()), |penalty| require::positive("penalty", penalty))?;
        self.tolerance.map_or(Ok(()), |tolerance| require::positive("tolerance", tolerance))?;
        require::nonzero("max iterations", self.max_iterations)
    }

    /// Small problems are solved almost exactly, since their passes are cheap. The largest stop
    /// within about 0.1% of the optimum, far below the noise of the data.
    fn stopping(&self, multiplications: usize) -> Stopping {
        let by_size = (multiplications as f64 * 4e-14).clamp(1e-10, 2e-4);
        Stopping {
            tolerance: self.tolerance.unwrap_or(by_size),
            max_iterations: self.max_iterations,
        }
    }

    pub(crate) fn fit<T: Real>(
        &self,
        map: &FeatureMap<T>,
        x: &Rows<'_>,
        y: &Targets,
        penalty: f64,
        context: &Context<'_>,
    ) -> Result<(Expansion<T>, Report)> {
        // Two classes have one logit, so that the penalty means the same as in other libraries.
        let outputs = if y.class_count == 2 { 1 } else { y.class_count };
        let rows: Vec<usize> = (0..x.nrows()).filter(|&row| y.weights[row] > 0.0).collect();
        let for_tiles = reserve_solver_memory(map, rows.len(), outputs, context)?;
        let design = Design::new(map, x, &rows, &for_tiles)?;
        let targets = y.reweighted(&self.class_weights)?.select(&design.order);
        let objective = Objective {
            design: &design,
            targets: &targets,
            rows: design.len(),
            outputs,
            penalty,
            intercept_penalty: 0.0,
            context,
        };

        let stopping = self.stopping(rows.len() * map.width() * outputs);
        let Solution { parameters, mut report } =
            fast::minimize(&objective, None, stopping, context.memory)?;
        if !all_finite(parameters.as_slice()) || !report.details["objective"].is_finite() {
            return Err(Error::Numerical("the fit overflowed; standardise the columns".into()));
        }
        if !report.converged {
            report.warn(
                None,
                format!(
                    "the solver stopped after {} iterations without converging",
                    report.iterations
                ),
            );
        }
        Ok((map.expansion(&parameters), report.with("penalty", penalty)))
    }
}

/// What is left of the budget for caching tiles, once the solver has what it needs.
fn reserve_solver_memory<'a, T: Real>(
    map: &FeatureMap<T>,
    rows: usize,
    outputs: usize,
    context: &Context<'a>,
) -> Result<Context<'a>> {
    let width = map.width();
    let history = (2 * fast::MEMORY + 8) * outputs * (width + 1) * size_of::<f64>();
    let curvatures = 2 * (rows * outputs).min(CURVATURES) * size_of::<f32>();
    let whitening =
        if matches!(map, FeatureMap::Kernel(_)) { width * width * size_of::<T>() } else { 0 };
    let what = format!("the solver for {width} features and {outputs} outputs");
    let mut rest =
        context.reserve(history + whitening, what, "use fewer landmarks or more memory")?;
    let preconditioner =
        Effort::new::<T>(rows, width, outputs, context.memory).bytes::<T>(width, outputs);
    rest.memory = rest.memory.saturating_sub(preconditioner + curvatures);
    Ok(rest)
}
