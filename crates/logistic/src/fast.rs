//! The default solver: L-BFGS with one preconditioner for each class.

use std::collections::VecDeque;

use phonara_core::Result;
use phonara_math::{Matrix, Real};

use crate::design::TILE;
use crate::line_search::descend;
use crate::objective::{Objective, Point, inner};
use crate::preconditioner::Preconditioner;
use crate::training::{Solution, Stopping};

/// Steps that L-BFGS remembers.
pub(crate) const MEMORY: usize = 10;
/// Far from the optimum, this fraction of the rows shows the way as well as all of them.
const ROUGH_FRACTION: usize = 6;
const ROUGH: Stopping = Stopping { tolerance: 3e-3, max_iterations: 8 };

/// A past step `s`, the change `y` in the gradient that it caused, and `s·y`.
struct Pair {
    step: Matrix<f64>,
    change: Matrix<f64>,
    curvature: f64,
}

/// Minimises the objective from a rough fit to part of the rows.
///
/// `memory` is the budget from which the preconditioner takes its share.
pub(crate) fn minimize<T: Real>(
    objective: &Objective<'_, T>,
    stopping: Stopping,
    memory: usize,
) -> Result<Solution> {
    let start = rough_fit(objective, memory)?;
    minimize_from(objective, start, stopping, &mut Preconditioner::new(objective, stopping, memory))
}

/// A start for [`minimize_from`], if there are enough rows to leave most out.
pub(crate) fn rough_fit<T: Real>(
    objective: &Objective<'_, T>,
    memory: usize,
) -> Result<Option<Matrix<f64>>> {
    let part = Objective { rows: objective.rows / ROUGH_FRACTION / TILE * TILE, ..*objective };
    let is_fair = part.rows >= 4 * objective.width().max(1000);
    is_fair.then(|| Ok(minimize(&part, ROUGH, memory)?.parameters)).transpose()
}

/// Minimises the objective from `start`, or else from the class frequencies.
pub(crate) fn minimize_from<T: Real>(
    objective: &Objective<'_, T>,
    start: Option<Matrix<f64>>,
    stopping: Stopping,
    preconditioner: &mut Preconditioner<T>,
) -> Result<Solution> {
    let mut refresh_gap = if start.is_some() { 4 } else { 2 };
    let mut point = objective.at(start.unwrap_or_else(|| objective.origin()))?;
    let (mut history, mut next_refresh) = (VecDeque::new(), 0);

    for iteration in 0..stopping.max_iterations {
        objective.context.advance("solver", iteration, None)?;
        if iteration == next_refresh && iteration + 2 < stopping.max_iterations.max(3) {
            preconditioner.refresh(objective, &point, iteration as u64)?;
            next_refresh += refresh_gap;
            refresh_gap *= 3;
        }
        let direction = direction(&point, &history, preconditioner);
        if stopping.is_met(&point, &direction) {
            return Ok(Solution::new(point, iteration, true));
        }
        match descend(objective, &point, &direction)? {
            Some(next) => {
                remember(&mut history, &point, &next);
                point = next;
            }
            None if history.is_empty() => {
                return Ok(Solution::stalled(point, &direction, iteration));
            }
            None => history.clear(),
        }
    }
    Ok(Solution::new(point, stopping.max_iterations, false))
}

fn remember<T>(history: &mut VecDeque<Pair>, from: &Point<T>, to: &Point<T>) {
    let (mut step, mut change) = (to.parameters.clone(), to.gradient.clone());
    step.add_scaled(-1.0, &from.parameters);
    change.add_scaled(-1.0, &from.gradient);
    let curvature = inner(&step, &change);
    if curvature > 0.0 {
        history.truncate(MEMORY - 1);
        history.push_front(Pair { step, change, curvature });
    }
}

/// The two-loop recursion, around the preconditioner scaled to the newest pair's curvature.
fn direction<T: Real>(
    point: &Point<T>,
    history: &VecDeque<Pair>,
    preconditioner: &Preconditioner<T>,
) -> Matrix<f64> {
    let mut remaining = point.gradient.clone();
    remaining.scale(-1.0);
    let mut shares = Vec::new();
    for pair in history {
        shares.push(inner(&pair.step, &remaining) / pair.curvature);
        remaining.add_scaled(-shares[shares.len() - 1], &pair.change);
    }
    let mut direction = preconditioner.apply(&remaining);
    if let Some(newest) = history.front() {
        direction
            .scale(newest.curvature / inner(&newest.change, &preconditioner.apply(&newest.change)));
    }
    for (pair, share) in history.iter().zip(shares).rev() {
        direction.add_scaled(share - inner(&pair.change, &direction) / pair.curvature, &pair.step);
    }
    direction
}
