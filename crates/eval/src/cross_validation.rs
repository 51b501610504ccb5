//! Testing on every sample in turn, with everything refitted without it.

use nalgebra::DMatrix;
use phonara_core::splits::{Split, folds, group_members};
use phonara_core::{
    Classifier, Error, Estimator, FitOptions, Kind, Result, Samples, Targets, require,
};

use crate::Predictions;

/// Stratified folds that never separate a group, repeated with other assignments.
#[derive(Clone, Debug)]
#[must_use]
pub struct CrossValidation {
    folds: usize,
    repeats: usize,
    /// Whether only one fold of each repeat is tested.
    hold_out: bool,
    seed: u64,
}

impl CrossValidation {
    /// This many folds, once.
    pub fn folds(folds: usize) -> Self {
        Self { folds, repeats: 1, hold_out: false, seed: 0 }
    }

    /// The speaker paper's protocol: five times, train on two thirds and test on the rest.
    pub fn thirds() -> Self {
        Self { folds: 3, repeats: 5, hold_out: true, seed: 0 }
    }

    /// How often the whole procedure runs.
    pub fn repeats(self, repeats: usize) -> Self {
        Self { repeats, ..self }
    }

    /// The seed of the assignments.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// The splits of each repeat, for these labels and the groups in `options`.
    ///
    /// # Errors
    /// If there are fewer groups than folds.
    pub fn splits<L: Ord + Clone>(
        &self,
        labels: &[L],
        options: &FitOptions<'_>,
    ) -> Result<Vec<Vec<Split>>> {
        require::within("folds", self.folds, 2..=100_000)?;
        require::within("repeats", self.repeats, 1..=1000)?;
        let (_, y) = options.targets(labels, labels.len())?;
        let (groups, what) =
            (group_members(&y).len(), if y.groups.is_some() { "speakers" } else { "samples" });
        if groups < self.folds {
            return Err(Error::data(format!(
                "{} folds need at least as many {what}, and there are {groups}; use fewer folds",
                self.folds
            )));
        }
        let tested = if self.hold_out { 1 } else { self.folds };
        Ok((0..self.repeats as u64)
            .map(|repeat| {
                folds(&y, self.folds, self.seed.wrapping_add(repeat))
                    .into_iter()
                    .take(tested)
                    .collect()
            })
            .collect())
    }

    /// Fits the whole estimator in every fold, and pools the folds of each repeat in sample order.
    ///
    /// # Errors
    /// Those of [`splits`](Self::splits) and of fitting.
    pub fn run<'a, K, E, X, L>(
        &self,
        estimator: &E,
        x: &'a X,
        labels: &[L],
        options: &FitOptions<'_>,
    ) -> Result<Vec<Predictions>>
    where
        K: Kind<Batch<'a>: Samples<K>>,
        E: Estimator<K>,
        X: Samples<K> + ?Sized,
        L: Ord + Clone,
    {
        self.run_with(estimator, x, labels, options, |_, classifier, test| {
            classifier.predict_log_proba(&K::select(&x.batch(), test))
        })
    }

    /// [`run`](Self::run), where `predict` gives the log-probabilities of each fold's test samples.
    ///
    /// It is told the repeat, and its classifier's labels are positions among the sorted labels.
    pub fn run_with<'a, K, E, X, L>(
        &self,
        estimator: &E,
        x: &'a X,
        labels: &[L],
        options: &FitOptions<'_>,
        mut predict: impl FnMut(usize, &Classifier<E::Model, usize>, &[usize]) -> Result<DMatrix<f64>>,
    ) -> Result<Vec<Predictions>>
    where
        K: Kind<Batch<'a>: Samples<K>>,
        E: Estimator<K>,
        X: Samples<K> + ?Sized,
        L: Ord + Clone,
    {
        let x = x.batch();
        let (_, y) = options.targets(labels, K::count(&x))?;
        let repeat = |(repeat, splits): (usize, Vec<Split>)| {
            let mut logs = DMatrix::zeros(labels.len(), y.class_count);
            for Split { train, test } in &splits {
                let Targets { classes, weights, groups, .. } = y.select(train);
                let options =
                    groups.iter().fold(options.clone().weights(&weights), |options, groups| {
                        options.groups(groups)
                    });
                let classifier = estimator.fit_with(&K::select(&x, train), &classes, &options).map_err(|error| match error {
                    Error::TooFewClasses(_) => Error::data("a fold leaves one class to train on; each class needs at least two speakers"),
                    other => other,
                })?;
                widen(
                    &predict(repeat, &classifier, test)?,
                    classifier.classes(),
                    test,
                    train.len(),
                    &mut logs,
                );
            }
            let pooled = Predictions::of_classes(&logs, &y.classes)?;
            let pooled =
                y.groups.iter().try_fold(pooled, |pooled, groups| pooled.with_groups(groups))?;
            let tested =
                |sample| splits.iter().any(|split| split.test.binary_search(&sample).is_ok());
            pooled.filter(tested).ok_or_else(|| Error::data("no sample was held out"))
        };
        self.splits(labels, options)?.into_iter().enumerate().map(repeat).collect()
    }
}

/// Writes a fold's rows into `logs`. The classes that it never saw share the probability of one
/// more training sample.
fn widen(
    fold: &DMatrix<f64>,
    seen: &[usize],
    samples: &[usize],
    trained_on: usize,
    logs: &mut DMatrix<f64>,
) {
    let unseen = logs.ncols() - seen.len();
    let reserve = if unseen > 0 { 1.0 / (trained_on + 1) as f64 } else { 0.0 };
    for (row, &sample) in samples.iter().enumerate() {
        logs.row_mut(sample).fill((reserve / unseen as f64).ln());
        seen.iter().enumerate().for_each(|(column, &class)| {
            logs[(sample, class)] = fold[(row, column)] + (-reserve).ln_1p()
        });
    }
}
