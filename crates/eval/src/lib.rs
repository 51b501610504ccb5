//! How good a classifier's probabilities are.

mod metrics;

pub use metrics::{Metrics, Predictions, auc};
