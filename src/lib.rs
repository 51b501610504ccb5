#![doc = include_str!("../README.md")]

pub use nalgebra;
pub use phonara_classic as classic;
pub use phonara_core::{
    ClassWeights, Classifier, Clip, Contest, Context, Error, Estimator, FORMAT_VERSION, FitOptions,
    Kind, MAX_CLASSES, Matrix, Model, ModelFile, Part, Persist, Pipeline, Progress, Recording,
    Recordings, Report, Result, Row, Rows, RowsBuilder, Samples, Scaler, Sequence, Span,
    Standardize, Targets, Timing, Transform, Transformer, Warning, Workspace, argmax, checks,
    files, pipeline, with_threads,
};
pub use phonara_eval as eval;
#[cfg(feature = "speech")]
pub use phonara_features as features;
pub use phonara_gmm as gmm;
#[cfg(feature = "io")]
pub use phonara_io as io;
pub use phonara_logistic as logistic;
pub use phonara_svm as svm;
#[cfg(feature = "speech")]
pub use {phonara_synth as synth, phonara_tasks as tasks, phonara_tasks::load};

/// Many classes from two-class models.
pub mod coupling {
    pub use phonara_coupling::{Coupled, Coupling, OneVsAll, OneVsOne};
}

/// Kernels, the choice of landmarks, and the Nyström map.
pub mod kernel {
    pub use phonara_kernel::{CustomKernel, Kernel, Nystrom, NystromMap, Selection};
}

/// Multilayer perceptrons.
pub mod mlp {
    pub use phonara_mlp::{Activation, Mlp, MlpModel, Optimizer};
}

/// What most programs need: `use phonara::prelude::*`.
pub mod prelude {
    pub use nalgebra::DMatrix;
    pub use phonara_classic::{FrameProjection, Knn, Lda, LdaProjection};
    pub use phonara_core::{
        ClassWeights, Classifier, Clip, Estimator, FitOptions, Matrix, Rows, Sequence, Span,
        Standardize, Transform, Transformer, Workspace, pipeline,
    };
    pub use phonara_coupling::{Coupling, OneVsAll, OneVsOne};
    pub use phonara_eval::{CrossValidation, Search};
    #[cfg(feature = "speech")]
    pub use phonara_features::{
        Cmvn, Deltas, EnergyVad, FixedLength, LogMel, Lpc, Mfcc, Plp, SegmentPooling,
    };
    pub use phonara_gmm::{Covariance, Gmm, GmmClassifier, Hmm};
    pub use phonara_kernel::{Kernel, Nystrom, Selection};
    pub use phonara_logistic::{Klr, LogisticRegression, Solver};
    pub use phonara_mlp::{Activation, Mlp, Optimizer};
    pub use phonara_svm::Svm;
    #[cfg(feature = "speech")]
    pub use phonara_tasks::speakers::{Decision, Recognition, Speakers};
    #[cfg(feature = "speech")]
    pub use phonara_tasks::{phones, speakers, tables, voice};
}

/// Calls that must not compile: a chain whose steps do not fit, and audio for a model of rows.
///
/// ```compile_fail,E0599
/// use phonara::prelude::*;
/// let clips = vec![Clip::new(vec![0.0; 800], 16_000); 2];
/// pipeline![Mfcc::kaldi(16_000), Klr::rbf()].fit(&clips, &[0, 1]);
/// ```
///
/// ```compile_fail,E0277
/// use phonara::prelude::*;
/// let clips = vec![Clip::new(vec![0.0; 800], 16_000); 2];
/// Klr::rbf().fit(&clips, &[0, 1]);
/// ```
#[cfg(doctest)]
struct WrongCalls;

#[cfg(doctest)]
#[doc = include_str!("../docs/library.md")]
struct LibraryGuide;
