//! One two-class machine, solved a working set at a time.

use phonara_core::{Contest, Context, Result};
use phonara_math::{Matrix, Real, add_scaled};

use crate::cache::Cache;
use crate::smo::Dual;

/// New violators in each working set.
const FRESH: usize = 192;
/// The most samples in a working set.
const WORKING_SET: usize = 1536;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Stopping {
    pub(crate) tolerance: f64,
    pub(crate) max_steps: usize,
}

/// A machine over the rows of some classes, which it numbers one class after another.
///
/// Samples at a bound that violate nothing are shrunk away: SMO runs on the rest, on a small dense
/// kernel matrix, and all residuals are then brought up to date and checked again.
pub(crate) struct Machine {
    pub(crate) classes: Vec<usize>,
    /// The problem's row for each sample.
    pub(crate) rows: Vec<usize>,
    pub(crate) positive: Vec<bool>,
    pub(crate) dual: Dual<f64>,
    pub(crate) steps: usize,
    pub(crate) converged: bool,
}

/// A machine with this few samples is solved in one piece, without the cache.
const SMALL: usize = 96;

impl Machine {
    fn solve_whole<T: Real>(&mut self, stopping: Stopping, cache: &Cache<'_, T>) {
        self.steps += self.dual.optimize(
            &cache.problem.gram(&self.rows).cast(),
            stopping.tolerance,
            stopping.max_steps - self.steps,
        );
        let (highest, lowest) = self.extremes();
        self.converged = highest - lowest < stopping.tolerance;
    }

    /// A machine with all coefficients at zero. `cost` bounds that of each of the problem's rows.
    pub(crate) fn new<T: Real>(
        contest: &Contest,
        cost: impl Fn(usize) -> f64,
        cache: &Cache<'_, T>,
    ) -> Self {
        let ranges = &cache.problem.classes;
        let classes: Vec<usize> = contest.classes(ranges.len());
        let rows: Vec<usize> = classes.iter().flat_map(|&class| ranges[class].clone()).collect();
        let positive: Vec<bool> =
            rows.iter().map(|row| ranges[contest.class].contains(row)).collect();
        let bounds = |(&row, &positive): (&usize, &bool)| {
            if positive { (0.0, cost(row)) } else { (-cost(row), 0.0) }
        };
        let (lower, upper) = rows.iter().zip(&positive).map(bounds).unzip();
        let residuals = positive.iter().map(|&positive| sign(positive)).collect();
        Self {
            dual: Dual { coefficients: vec![0.0; rows.len()], lower, upper, residuals },
            classes,
            rows,
            positive,
            steps: 0,
            converged: false,
        }
    }

    /// The same problem without the samples that `is_held_out` names by row, started from this
    /// solution. Their residuals are still kept, which gives their decision values for nothing.
    pub(crate) fn without<T: Real>(
        &self,
        is_held_out: impl Fn(usize) -> bool,
        cache: &mut Cache<'_, T>,
    ) -> Self {
        let masked = |values: &[f64]| {
            values
                .iter()
                .zip(&self.rows)
                .map(|(&value, &row)| if is_held_out(row) { 0.0 } else { value })
                .collect::<Vec<_>>()
        };
        let Dual { coefficients, lower, upper, residuals } = &self.dual;
        let dual = Dual {
            coefficients: coefficients.clone(),
            lower: masked(lower),
            upper: masked(upper),
            residuals: residuals.clone(),
        };
        let mut machine = Self {
            classes: self.classes.clone(),
            rows: self.rows.clone(),
            positive: self.positive.clone(),
            dual,
            steps: 0,
            converged: false,
        };
        // The heavier side gives up coefficients until the sum is zero again.
        let mut start = masked(coefficients);
        let mut excess: f64 = start.iter().sum();
        for value in &mut start {
            let given =
                if excess > 0.0 { value.clamp(0.0, excess) } else { value.clamp(excess, 0.0) };
            (*value, excess) = (*value - given, excess - given);
        }
        machine.assign(start.into_iter().enumerate(), cache);
        machine
    }

    /// The largest residual that may rise, and the smallest that may fall.
    fn extremes(&self) -> (f64, f64) {
        let dual = &self.dual;
        (0..self.rows.len()).fold((f64::NEG_INFINITY, f64::INFINITY), |(highest, lowest), i| {
            let residual = dual.residuals[i];
            (
                if dual.can_rise(i) & (residual > highest) { residual } else { highest },
                if dual.can_fall(i) & (residual < lowest) { residual } else { lowest },
            )
        })
    }

    fn free(&self) -> impl Iterator<Item = usize> {
        (0..self.rows.len()).filter(|&i| self.dual.can_rise(i) && self.dual.can_fall(i))
    }

    pub(crate) fn intercept(&self) -> f64 {
        match (self.free().count(), self.extremes()) {
            (0, (highest, lowest)) if highest.is_finite() && lowest.is_finite() => {
                f64::midpoint(highest, lowest)
            }
            // One side has no samples.
            (0, (highest, lowest)) => {
                f64::from(highest.is_finite()) - f64::from(lowest.is_finite())
            }
            (count, _) => self.free().map(|i| self.dual.residuals[i]).sum::<f64>() / count as f64,
        }
    }

    /// The decision value of each sample.
    pub(crate) fn decisions(&self) -> impl Iterator<Item = f64> {
        let intercept = self.intercept();
        self.positive
            .iter()
            .zip(&self.dual.residuals)
            .map(move |(&positive, residual)| sign(positive) - residual + intercept)
    }

    pub(crate) fn solve<T: Real>(
        &mut self,
        stopping: Stopping,
        cache: &mut Cache<'_, T>,
        context: &Context<'_>,
    ) -> Result<()> {
        let mut recent = Vec::new();
        while self.steps < stopping.max_steps {
            context.proceed()?;
            let (highest, lowest) = self.extremes();
            self.converged = highest - lowest < stopping.tolerance;
            if self.converged {
                break;
            }
            if self.rows.len() <= SMALL {
                self.solve_whole(stopping, cache);
                break;
            }
            let (set, is_complete) = self.working_set(&recent, highest, lowest);
            let tolerance = if is_complete { 0.02 } else { 0.1 } * (highest - lowest);
            let steps = self.optimize(
                &set,
                tolerance.max(0.5 * stopping.tolerance),
                stopping.max_steps - self.steps,
                cache,
            );
            if steps == 0 {
                break;
            }
            self.steps += steps;
            recent = set;
        }
        Ok(())
    }

    /// The worst violators on each side, then the free samples. Also whether no free one is left out.
    fn working_set(&self, recent: &[usize], highest: f64, lowest: f64) -> (Vec<usize>, bool) {
        let dual = &self.dual;
        let mut set = Vec::new();
        for direction in [1.0, -1.0] {
            let violates = |&i: &usize| {
                if direction > 0.0 {
                    dual.can_rise(i) & (dual.residuals[i] > lowest)
                } else {
                    dual.can_fall(i) & (dual.residuals[i] < highest)
                }
            };
            let mut violators: Vec<usize> = (0..self.rows.len()).filter(violates).collect();
            // Ties, as at the start, are broken by a scrambled position, since neighbours are alike.
            let scrambled = |i: usize| (i as u32).wrapping_mul(0x9e37_79b9);
            let worse = |a: &usize, b: &usize| {
                (direction * dual.residuals[*b])
                    .total_cmp(&(direction * dual.residuals[*a]))
                    .then(scrambled(*a).cmp(&scrambled(*b)))
            };
            let count = FRESH / 2;
            if violators.len() > count {
                violators.select_nth_unstable_by(count, worse);
            }
            set.extend(violators.into_iter().take(count));
        }
        let mut free: Vec<usize> = self.free().collect();
        let is_complete = set.len() + free.len() <= WORKING_SET;
        if !is_complete {
            // Those that were just optimised keep the steps from zigzagging.
            free.retain(|i| recent.binary_search(i).is_ok());
            free.sort_by_key(|&i| (i + self.steps).wrapping_mul(0x9e37_79b9) % 1021);
            free.truncate(FRESH);
        }
        set.extend(free);
        set.sort_unstable();
        set.dedup();
        (set, is_complete)
    }

    fn optimize<T: Real>(
        &mut self,
        set: &[usize],
        tolerance: f64,
        max_steps: usize,
        cache: &mut Cache<'_, T>,
    ) -> usize {
        let pick = |values: &[f64]| set.iter().map(|&i| values[i]).collect::<Vec<_>>();
        let Dual { coefficients, lower, upper, residuals } = &self.dual;
        let mut part = Dual {
            coefficients: pick(coefficients),
            lower: pick(lower),
            upper: pick(upper),
            residuals: pick(residuals).into_iter().map(T::of).collect(),
        };
        let kernel = cache.problem.gram(&set.iter().map(|&i| self.rows[i]).collect::<Vec<_>>());
        let steps = part.optimize(&kernel, tolerance, max_steps.min(100 * set.len()));
        self.assign(set.iter().copied().zip(part.coefficients), cache);
        steps
    }

    /// Sets coefficients, and updates every residual to match.
    fn assign<T: Real>(
        &mut self,
        values: impl Iterator<Item = (usize, f64)>,
        cache: &mut Cache<'_, T>,
    ) {
        let change = |(i, value): (usize, f64)| {
            (self.rows[i], value - std::mem::replace(&mut self.dual.coefficients[i], value))
        };
        let changes: Vec<(usize, f64)> =
            values.map(change).filter(|&(_, change)| change != 0.0).collect();
        let mut shifts = Matrix::<T>::zeros(1, self.rows.len());
        for changes in changes.chunks(cache.room(self.rows.len())) {
            cache.load(&changes.iter().map(|&(row, _)| row).collect::<Vec<_>>(), &self.classes);
            let mut rest = shifts.as_mut_slice();
            for &class in &self.classes {
                let part = rest
                    .split_off_mut(..cache.problem.classes[class].len())
                    .expect("the classes make up the samples");
                changes.iter().for_each(|&(row, change)| {
                    add_scaled(part, T::of(change), cache.strip(row, class))
                });
            }
        }
        self.dual
            .residuals
            .iter_mut()
            .zip(shifts.as_slice())
            .for_each(|(residual, shift)| *residual -= shift.wide());
    }
}

fn sign(positive: bool) -> f64 {
    if positive { 1.0 } else { -1.0 }
}
