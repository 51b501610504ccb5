//! Ready pipelines for speech, and models whose type is known only at run time.

mod any_estimator;
mod any_model;
mod input;
pub mod phones;
mod rate;
pub mod speakers;
pub mod synthetic;
pub mod tables;
pub mod voice;

pub use any_estimator::AnyEstimator;
pub use any_model::{AnyClassifier, AnyModel, Task, load};
pub use input::{Input, InputKind};
use rate::analysis_rate;
