//! Speaker identification and verification.
//!
//! Nothing here detects a replayed or cloned voice.
//!
//! ```
//! use phonara_core::Estimator;
//! use phonara_tasks::speakers::{Decision, Recognition, Speakers};
//!
//! let (clips, names) = phonara_tasks::synthetic::speakers(0..4, 4, 0);
//! let mut model = Speakers::default().fit(&clips, &names)?;
//!
//! let (clips, names) = phonara_tasks::synthetic::speakers(4..5, 4, 0);
//! model.enroll(&clips, &names)?;
//! assert!(model.verify(&names[0], &clips[0])?.accepted);
//! assert_eq!(model.identify(&clips[0])?, Decision::Known(&names[0]));
//! # Ok::<(), phonara_core::Error>(())
//! ```

mod cohort;
mod embedding;
mod expert;
mod mixtures;
mod model;
mod panel;
mod recognition;
mod rehearsal;
mod speech;
mod threshold;
mod training;

pub use model::{Assessment, Decision, SpeakerModel, Verdict};
pub use recognition::Recognition;
pub use speech::{Speech, SpeechStream};
pub use training::{Method, Speakers};

/// Loads a speaker model, with its names as text.
///
/// # Errors
/// If the file is missing or damaged, or holds another kind of model.
pub fn load(
    path: impl AsRef<std::path::Path>,
) -> phonara_core::Result<phonara_core::Classifier<SpeakerModel, String>> {
    crate::any_model::load_as(path.as_ref())
}
