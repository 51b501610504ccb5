//! How good a classifier's probabilities are.

mod metrics;
mod trials;

pub use metrics::{Metrics, Predictions};
pub use trials::{OperatingPoint, Trials};
