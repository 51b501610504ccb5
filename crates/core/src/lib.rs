//! What every phonara algorithm shares: the kinds of sample, the estimator traits, pipelines, fit
//! options, the error type and the model file.

pub mod calibration;
pub mod checks;
mod classifier;
mod contest;
pub mod descent;
mod error;
mod estimator;
pub mod files;
mod frames;
mod model_file;
mod options;
mod part;
mod pipeline;
mod probabilities;
mod recordings;
mod report;
mod rows;
mod samples;
mod scaler;
pub mod splits;
mod stored_rows;
mod targets;
mod workspace;

pub use classifier::Classifier;
pub use contest::Contest;
pub use error::{Error, Result, require};
pub use estimator::{Estimator, Model};
pub use frames::Frames;
pub use model_file::{FORMAT_VERSION, ModelFile};
pub use options::{Context, FitOptions, Progress, with_threads};
pub use part::{Part, Persist};
pub use phonara_math::{Matrix, argmax};
pub use pipeline::{Pipeline, Transform, Transformer};
pub use recordings::{Clip, Recording, Recordings, Sequence, Span, Timing};
pub use report::{Report, Warning};
pub use rows::{ByPrecision, Row, Rows};
pub use samples::{Kind, Samples};
pub use scaler::{Scaler, Standardize};
pub use stored_rows::RowsBuilder;
pub use targets::{ClassWeights, MAX_CLASSES, Targets};
pub use workspace::Workspace;
