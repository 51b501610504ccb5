//! Summary figures of predictions against true labels.

use std::collections::BTreeMap;
use std::fmt::Display;

use nalgebra::DMatrix;
use phonara_core::{Error, Matrix, Result, require};
use phonara_math::{View, argmax};
use serde::Serialize;

use crate::Trials;

/// Log-probabilities of some samples, with the true class of each.
#[derive(Clone, Debug)]
pub struct Predictions {
    log_probabilities: Matrix<f64>,
    truth: Vec<usize>,
}

/// The headline figures. Rates are fractions.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Metrics {
    /// The number of samples.
    pub samples: usize,
    /// How often the most probable class is right.
    pub accuracy: f64,
    /// The mean recall of the classes that occur.
    pub balanced_accuracy: f64,
    /// How often the true class is among the ten most probable.
    pub top10_accuracy: f64,
    /// The mean of −ln p(true class).
    pub log_loss: f64,
    /// The area under the ROC curve, if there are two classes and both occur.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub auc: Option<f64>,
}

impl Predictions {
    /// Joins the output of `predict_log_proba`, the model's `classes` and the true `labels`.
    ///
    /// # Errors
    /// If the sizes disagree, there are no samples, or a label is not among the classes.
    pub fn new<L: Ord + Display>(
        log_probabilities: &DMatrix<f64>,
        classes: &[L],
        labels: &[L],
    ) -> Result<Self> {
        require::count("labels", log_probabilities.nrows(), labels.len())?;
        require::count("classes", log_probabilities.ncols(), classes.len())?;
        if labels.is_empty() {
            return Err(Error::data("there are no samples to evaluate"));
        }
        let numbers: BTreeMap<&L, usize> = classes.iter().zip(0..).collect();
        let number = |label| {
            let unseen = || {
                Error::data(format!(
                    "the label \"{label}\" was not in the training data, so the model cannot predict it"
                ))
            };
            numbers.get(label).copied().ok_or_else(unseen)
        };
        let truth = labels.iter().map(number).collect::<Result<_>>()?;
        Ok(Self { log_probabilities: View::from_nalgebra(log_probabilities).to_matrix(), truth })
    }

    fn samples(&self) -> impl Iterator<Item = (&[f64], usize)> {
        self.log_probabilities.iter_rows().zip(self.truth.iter().copied())
    }

    fn mean(&self, value: impl Fn(&[f64], usize) -> f64) -> f64 {
        self.samples().map(|(row, truth)| value(row, truth)).sum::<f64>() / self.truth.len() as f64
    }

    /// How often the true class is among the `k` most probable. Ties go to the earlier class.
    pub fn top_k_accuracy(&self, k: usize) -> f64 {
        self.mean(|row, truth| {
            let ahead = |&(class, &value): &(usize, &f64)| {
                value > row[truth] || (value == row[truth] && class < truth)
            };
            f64::from(row.iter().enumerate().filter(ahead).count() < k)
        })
    }

    fn balanced_accuracy(&self) -> f64 {
        let mut counts = vec![(0.0, 0.0); self.log_probabilities.ncols()];
        for (row, truth) in self.samples() {
            counts[truth].0 += f64::from(argmax(row) == truth);
            counts[truth].1 += 1.0;
        }
        counts.retain(|&(_, total)| total > 0.0);
        counts.iter().map(|(right, total)| right / total).sum::<f64>() / counts.len() as f64
    }

    /// The headline figures.
    pub fn metrics(&self) -> Metrics {
        let log_odds = || self.samples().map(|(row, truth)| (row[1] - row[0], truth == 1));
        Metrics {
            samples: self.truth.len(),
            accuracy: self.top_k_accuracy(1),
            balanced_accuracy: self.balanced_accuracy(),
            top10_accuracy: self.top_k_accuracy(10),
            log_loss: self.mean(|row, truth| -row[truth]),
            auc: (self.log_probabilities.ncols() == 2)
                .then(|| Some(Trials::new(log_odds()).ok()?.auc()))
                .flatten(),
        }
    }
}
