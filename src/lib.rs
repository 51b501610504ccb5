#![doc = include_str!("../README.md")]

pub use nalgebra;
pub use phonara_classic as classic;
pub use phonara_core::*;
pub use phonara_eval as eval;
pub use phonara_features as features;
#[cfg(feature = "io")]
pub use phonara_io as io;
pub use phonara_kernel as kernel;
pub use phonara_logistic as logistic;
pub use phonara_synth as synth;
pub use phonara_tasks as tasks;
pub use phonara_tasks::load;

/// What most programs need: `use phonara::prelude::*`.
pub mod prelude {
    pub use nalgebra::DMatrix;
    pub use phonara_classic::{FrameProjection, LdaProjection};
    pub use phonara_core::{
        ClassWeights, Classifier, Clip, Estimator, FitOptions, Matrix, Rows, Sequence, Span,
        Standardize, Transform, Transformer, Workspace, pipeline,
    };
    pub use phonara_features::{Cmvn, Deltas, LogMel, Mfcc, SegmentPooling};
    pub use phonara_kernel::{Kernel, Nystrom, Selection};
    pub use phonara_logistic::{Klr, LogisticRegression};
    pub use phonara_tasks::phones;
}
