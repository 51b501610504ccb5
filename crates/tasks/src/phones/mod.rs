//! Phone classification: from audio with known boundaries to one probability vector a segment.
//!
//! ```
//! use phonara_core::Estimator;
//! use phonara_tasks::{phones, synthetic};
//!
//! let (clips, labels) = synthetic::phones(0..4, 3);
//! let model = phones::recommended().fit(&clips, &labels)?;
//! let probabilities = model.predict_proba(&clips[0])?;
//! assert_eq!(probabilities.nrows(), clips[0].spans.as_ref().map_or(1, Vec::len));
//! # Ok::<(), phonara_core::Error>(())
//! ```

mod frames;
mod vectors;
mod warp;

use phonara_core::{
    Clip, Context, Estimator, Kind, Pipeline, Recordings, Report, Result, Row, Targets,
    Transformer, pipeline,
};
use phonara_features::{Compression, Framing, LogMel, SegmentPooling, Window};
use phonara_kernel::Selection;
use phonara_logistic::{Klr, LogisticModel};

pub use self::frames::{PhoneFrameMap, PhoneFrames};
pub use self::vectors::{PhoneVectorMap, PhoneVectors};
use self::warp::FrequencyWarp;

/// The best phone model. It takes clips with one span for each phone.
pub fn recommended() -> Phones {
    Phones::new(Klr::rbf())
}

/// The KLR paper's 181 features for each segment, followed by `classifier`.
pub fn paper<E>(classifier: E) -> Pipeline<PhoneFrames, Pipeline<SegmentPooling, E>> {
    pipeline![PhoneFrames::default(), SegmentPooling::default(), classifier]
}

/// [`PhoneVectors`] followed by KLR with learned landmarks, which is trained on every segment as
/// longer and shorter vocal tracts would say it.
#[derive(Clone, Debug)]
#[must_use]
pub struct Phones {
    klr: Klr,
}

impl Phones {
    /// With the other settings of `klr`, such as its landmarks, epochs and seed.
    pub fn new(klr: Klr) -> Self {
        Self { klr: klr.selection(Selection::Learned) }
    }
}

impl Estimator<Clip> for Phones {
    type Model = Pipeline<PhoneVectorMap, LogisticModel>;

    fn fit_classes(
        &self,
        x: Recordings<'_, Clip>,
        y: &Targets,
        context: &Context<'_>,
    ) -> Result<(Self::Model, Report)> {
        let (step, rows) = PhoneVectors::default().fit_apply(x, y, context)?;
        Row::validate(&rows)?;
        let klr = self.klr.clone().augment(FrequencyWarp::new(&step));
        let (rest, report) = Report::timed(|| klr.fit_classes(rows, y, context))?;
        Ok((Pipeline { step, rest }, report))
    }
}

/// More bands than this resolve the harmonics of the voice, and classify phones no better.
const BANDS: usize = 24;

/// The floor hides the spectral holes of lossy codecs and digital silence, at any recording level.
fn log_mel(rate: u32, bands: usize) -> LogMel {
    let framing = Framing { window: Window::Hamming, ..Framing::kaldi(rate) };
    LogMel {
        framing,
        compression: Compression::Decibels { range: Some(80.0) },
        ..LogMel::kaldi(rate).bands(bands)
    }
}
