//! Multinomial logistic regression, linear and with a fixed-size kernel map.

mod design;
mod estimators;
mod fast;
mod line_search;
mod model;
mod objective;
mod preconditioner;
mod training;

pub use estimators::{Klr, LogisticRegression};
pub use model::LogisticModel;
