//! Making scores into probabilities that mean what they say, on held-out samples.

use phonara_math::{
    Matrix, cholesky, dot, log_sum_exp, softmax, solve_lower, solve_lower_transposed,
};

use crate::splits::Split;
use crate::{Kind, Model, Part, Persist, Result, Targets, Workspace};

/// Scores of samples that their model had not seen.
#[derive(Clone, Debug)]
pub struct HeldOut {
    /// One row for each sample.
    pub scores: Matrix<f64>,
    /// Their classes and weights.
    pub targets: Targets,
}

impl HeldOut {
    /// Scores the given samples of `x`.
    pub fn score<K: Kind>(
        model: &impl Model<K>,
        x: &K::Batch<'_>,
        y: &Targets,
        samples: &[usize],
    ) -> Result<Self> {
        let mut scores = Matrix::zeros(samples.len(), y.class_count);
        model.scores(K::select(x, samples), scores.as_mut_slice(), &mut Workspace::threaded())?;
        Ok(Self { scores, targets: y.select(samples) })
    }

    /// Fits a model to the training part of each split, and pools its scores on the other part.
    pub fn cross<K: Kind, M: Model<K>>(
        x: &K::Batch<'_>,
        y: &Targets,
        splits: &[Split],
        fit: impl Fn(K::Batch<'_>, &Targets) -> Result<M>,
    ) -> Result<Self> {
        let score = |Split { train, test }: &Split| {
            Self::score(&fit(K::select(x, train), &y.select(train))?, x, y, test)
        };
        let parts = splits.iter().map(score).collect::<Result<Vec<_>>>()?;
        let samples: Vec<usize> =
            splits.iter().flat_map(|split| split.test.iter().copied()).collect();
        Ok(Self {
            scores: Matrix::stack(y.class_count, parts.iter().map(|part| &part.scores)),
            targets: y.select(&samples),
        })
    }

    /// The weighted mean log-loss of the scores times `sharpness`.
    pub fn log_loss(&self, sharpness: f64) -> f64 {
        let (mut scaled, y) = (self.scores.clone(), &self.targets);
        scaled.scale(sharpness);
        let losses =
            scaled.iter_rows().zip(&y.classes).map(|(row, &class)| log_sum_exp(row) - row[class]);
        losses.zip(&y.weights).map(|(loss, weight)| loss * weight).sum::<f64>()
            / y.weights.iter().sum::<f64>()
    }

    /// The [`sharpness`](Self::sharpness) of `held_out`, or else 1. Either is noted in `report`.
    pub fn noted_sharpness(held_out: Option<&Self>, report: &mut crate::Report) -> f64 {
        let sharpness = held_out.and_then(Self::sharpness);
        match sharpness {
            Some(sharpness) => drop(report.details.insert("temperature".into(), sharpness.recip())),
            None if held_out.is_some() => report
                .warn(None, "no samples can be held out, so the probabilities are not calibrated"),
            None => {}
        }
        sharpness.unwrap_or(1.0)
    }

    /// The factor on the scores, an inverse temperature, with the lowest log-loss. It is positive,
    /// so it never changes the order of the classes. `None` if nothing was held out.
    pub fn sharpness(&self) -> Option<f64> {
        self.targets
            .weights
            .iter()
            .any(|&weight| weight > 0.0)
            .then(|| fuse(&[&self.scores], &self.targets)[0].max(1e-6))
    }
}

/// Non-negative weights `a` that minimise the log-loss of `softmax(Σₖ aₖ · systems[k])`.
///
/// As in Platt's method, the targets are softened by one imagined error, so that the weights stay
/// finite when every held-out sample is right.
pub fn fuse(systems: &[&Matrix<f64>], y: &Targets) -> Vec<f64> {
    let mut active: Vec<usize> = (0..systems.len()).collect();
    let mut weights = vec![0.0; systems.len()];
    let doubts = vec![1.0 / (y.classes.len() + 2) as f64; y.class_count];
    while !active.is_empty() {
        let fitted = newton(&active.iter().map(|&k| systems[k]).collect::<Vec<_>>(), y, &doubts);
        match (0..fitted.len())
            .filter(|&k| fitted[k] < 0.0)
            .min_by(|&a, &b| fitted[a].total_cmp(&fitted[b]))
        {
            Some(worst) => drop(active.remove(worst)),
            None => {
                active.iter().zip(fitted).for_each(|(&k, weight)| weights[k] = weight);
                break;
            }
        }
    }
    weights
}

/// Platt scaling: the `(a, b)` for which `a·score + b` is the log-odds that a score is a positive's.
///
/// Each trial is a score, whether it is a positive, and a weight. The targets are softened by one
/// imagined error on each side, as by Lin, Lin and Weng. `a` is positive, so order is kept.
pub fn platt(trials: &[(f64, bool, f64)]) -> (f64, f64) {
    let positives = trials.iter().filter(|trial| trial.1).count();
    let doubts = [trials.len() - positives, positives].map(|count| 1.0 / (count + 2) as f64);
    let classes = trials.iter().map(|trial| usize::from(trial.1)).collect();
    let y = Targets {
        weights: trials.iter().map(|trial| trial.2).collect(),
        ..Targets::new(classes, 2)
    };
    let scores = Matrix::from_fn(trials.len(), 2, |i, class| class as f64 * trials[i].0);
    let ones = Matrix::from_fn(trials.len(), 2, |_, class| class as f64);
    match newton(&[&scores, &ones], &y, &doubts)[..] {
        [slope, offset] if slope > 0.0 => (slope, offset),
        // The scores say nothing or mislead, so they only break ties.
        _ => (1e-3, newton(&[&ones], &y, &doubts)[0]),
    }
}

/// `doubts` holds, for each class, the share of its target that goes to the other classes.
fn newton(systems: &[&Matrix<f64>], y: &Targets, doubts: &[f64]) -> Vec<f64> {
    let mut weights = vec![0.0; systems.len()];
    let mut current = expand(systems, y, doubts, &weights);
    for _ in 0..100 {
        let (loss, gradient, hessian) = &mut current;
        (0..weights.len()).for_each(|k| hessian[(k, k)] = hessian[(k, k)] * (1.0 + 1e-9) + 1e-300);
        let Some(factor) = cholesky(hessian.view()) else { break };
        let mut step = gradient.clone();
        solve_lower(factor.view(), step.view_mut());
        solve_lower_transposed(factor.view(), step.view_mut());
        if dot(step.as_slice(), gradient.as_slice()) < 1e-9 * *loss {
            break;
        }
        let mut trials = (0..30).map(|halvings| {
            let trial: Vec<f64> = weights
                .iter()
                .zip(step.as_slice())
                .map(|(a, s)| a - s * 0.5f64.powi(halvings))
                .collect();
            (expand(systems, y, doubts, &trial), trial)
        });
        let Some(better) = trials.find(|(trial, _)| trial.0 < *loss) else { break };
        (current, weights) = better;
    }
    weights
}

/// The loss, gradient and Hessian at these weights.
fn expand(
    systems: &[&Matrix<f64>],
    y: &Targets,
    doubts: &[f64],
    weights: &[f64],
) -> (f64, Matrix<f64>, Matrix<f64>) {
    let (count, classes) = (systems.len(), y.class_count);
    let (mut loss, mut gradient, mut hessian) =
        (0.0, Matrix::zeros(count, 1), Matrix::zeros(count, count));
    let (mut p, mut means) = (vec![0.0; classes], vec![0.0; count]);
    for (i, (&class, &weight)) in y.classes.iter().zip(&y.weights).enumerate() {
        let doubt = doubts[class];
        p.fill(0.0);
        systems
            .iter()
            .zip(weights)
            .for_each(|(system, &a)| phonara_math::add_scaled(&mut p, a, system.row(i)));
        let softened = |row: &[f64]| {
            (1.0 - doubt) * row[class]
                + doubt * (phonara_math::sum(row) - row[class]) / (classes - 1) as f64
        };
        loss += weight * (log_sum_exp(&p) - softened(&p));
        softmax(&mut p, classes);
        for k in 0..count {
            means[k] = dot(&p, systems[k].row(i));
            gradient[(k, 0)] += weight * (means[k] - softened(systems[k].row(i)));
            for l in 0..=k {
                let terms = p.iter().zip(systems[k].row(i)).zip(systems[l].row(i));
                hessian[(k, l)] += weight
                    * terms.map(|((p, a), b)| p * (a - means[k]) * (b - means[l])).sum::<f64>();
            }
        }
    }
    (loss, gradient, hessian)
}

/// A model whose scores are multiplied by a fitted factor.
#[derive(Clone, Debug)]
pub struct Tempered<M> {
    /// The model.
    pub model: M,
    /// The factor: below 1 for a model that was too sure of itself.
    pub sharpness: f64,
}

impl<M> Tempered<M> {
    /// Applies the factor that suits `held_out`, and notes it, or the lack of one, in `report`.
    pub fn fit(model: M, held_out: Option<&HeldOut>, report: &mut crate::Report) -> Self {
        Self { model, sharpness: HeldOut::noted_sharpness(held_out, report) }
    }
}

impl<K: Kind, M: Model<K>> Model<K> for Tempered<M> {
    fn class_count(&self) -> usize {
        self.model.class_count()
    }

    fn scores(&self, x: K::Batch<'_>, scores: &mut [f64], workspace: &mut Workspace) -> Result<()> {
        self.model.scores(x, scores, workspace)?;
        scores.iter_mut().for_each(|score| *score *= self.sharpness);
        Ok(())
    }

    fn score_columns(
        &self,
        x: K::Batch<'_>,
        tile: &mut Matrix<f64>,
        workspace: &mut Workspace,
    ) -> Result<()> {
        self.model.score_columns(x, tile, workspace)?;
        if self.sharpness != 1.0 {
            tile.scale(self.sharpness);
        }
        Ok(())
    }
}

/// The factor is saved as one more setting of the model within.
impl<M: Persist> Persist for Tempered<M> {
    fn store(&self) -> Result<Part> {
        self.model.store()?.with_setting("sharpness", &self.sharpness)
    }

    fn restore(part: &Part) -> Result<Self> {
        let (model, sharpness) = (M::restore(part)?, part.setting("sharpness")?);
        part.require(sharpness > 0.0, "sharpness")?;
        Ok(Self { model, sharpness })
    }
}
