//! Phone classification: from audio with known boundaries to one probability vector a segment.

use phonara_classic::{FrameProjection, Projection};
use phonara_core::{
    Clip, Context, Kind, Part, Persist, Pipeline, Recordings, Result, Sequence, Targets, Transform,
    Transformer, pipeline,
};
use phonara_features::{
    Cmvn, Compression, Deltas, Extractor, Framing, LogMel, SegmentPooling, Window,
};
use phonara_logistic::Klr;

use crate::analysis_rate;

/// A phone front end followed by a classifier of rows.
pub type PhonePipeline<E> = Pipeline<PhoneFrames, Pipeline<SegmentPooling, E>>;

/// The best phone model. It takes clips with one span for each phone.
pub fn recommended() -> PhonePipeline<Klr> {
    paper(Klr::rbf().tune(false))
}

/// The KLR paper's 181 features for each segment, followed by `classifier`.
pub fn paper<E>(classifier: E) -> PhonePipeline<E> {
    pipeline![PhoneFrames::default(), SegmentPooling::default(), classifier]
}

/// The KLR paper's frames: log-mel bands less their mean over the recording, with Δ and ΔΔ, under
/// a discriminant projection.
#[derive(Clone, Debug)]
pub struct PhoneFrames {
    /// The rate of the analysis. `None` takes that of the training audio, up to 16 kHz.
    pub sample_rate: Option<u32>,
    /// Mel bands.
    pub bands: usize,
    /// The projection of the bands and their derivatives.
    pub projection: FrameProjection,
}

impl Default for PhoneFrames {
    /// 24 bands, projected from 72 to 36 dimensions.
    fn default() -> Self {
        Self { sample_rate: None, bands: 24, projection: FrameProjection::lda(36) }
    }
}

/// The floor hides the spectral holes of lossy codecs and digital silence, at any recording level.
fn log_mel(rate: u32, bands: usize) -> LogMel {
    let framing = Framing { window: Window::Hamming, ..Framing::kaldi(rate) };
    LogMel {
        framing,
        compression: Compression::Decibels { range: Some(80.0) },
        ..LogMel::kaldi(rate).bands(bands)
    }
}

/// Fitted [`PhoneFrames`].
#[derive(Clone, Debug)]
pub struct PhoneFrameMap {
    extractor: Extractor,
    cmvn: Cmvn,
    deltas: Deltas,
    projection: Projection,
}

impl Transformer<Clip> for PhoneFrames {
    type Fitted = PhoneFrameMap;

    fn fit_step(
        &self,
        x: &Recordings<'_, Clip>,
        y: &Targets,
        context: &Context<'_>,
    ) -> Result<PhoneFrameMap> {
        Ok(self.fit_apply(x.clone(), y, context)?.0)
    }

    fn fit_apply<'a>(
        &self,
        x: <Clip as Kind>::Batch<'a>,
        y: &Targets,
        context: &Context<'_>,
    ) -> Result<(PhoneFrameMap, Recordings<'a, Sequence>)> {
        let rate = self.sample_rate.map_or_else(|| analysis_rate(&x), Ok)?;
        let (extractor, cmvn, deltas) =
            (log_mel(rate, self.bands).plan()?, Cmvn::Mean, Deltas::default());
        let frames = deltas.apply(cmvn.apply(extractor.apply(x, context)?, context)?, context)?;
        let (projection, frames) = self.projection.fit_apply(frames, y, context)?;
        Ok((PhoneFrameMap { extractor, cmvn, deltas, projection }, frames))
    }
}

impl Transform<Clip> for PhoneFrameMap {
    type Output = Sequence;

    fn apply<'a>(
        &self,
        x: <Clip as Kind>::Batch<'a>,
        context: &Context<'_>,
    ) -> Result<Recordings<'a, Sequence>> {
        let bands = self.cmvn.apply(self.extractor.apply(x, context)?, context)?;
        Transform::<Sequence>::apply(&self.projection, self.deltas.apply(bands, context)?, context)
    }
}

impl Persist for PhoneFrameMap {
    fn store(&self) -> Result<Part> {
        Part::new("phone_frames")
            .with_part("extractor", &self.extractor)?
            .with_part("cmvn", &self.cmvn)?
            .with_part("deltas", &self.deltas)?
            .with_part("projection", &self.projection)
    }

    fn restore(part: &Part) -> Result<Self> {
        part.require_kind("phone_frames")?;
        Ok(Self {
            extractor: part.part("extractor")?,
            cmvn: part.part("cmvn")?,
            deltas: part.part("deltas")?,
            projection: part.part("projection")?,
        })
    }
}
