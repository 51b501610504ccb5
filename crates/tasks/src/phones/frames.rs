//! The frames of the KLR paper.

use phonara_classic::{FrameProjection, Projection};
use phonara_core::{
    Clip, Context, Kind, Part, Persist, Recordings, Result, Sequence, Targets, Transform,
    Transformer,
};
use phonara_features::{Cmvn, Deltas, Extractor};

use super::log_mel;
use crate::analysis_rate;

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
    /// 24 bands, projected from 72 to 36 dimensions in the MIDA style.
    fn default() -> Self {
        Self { sample_rate: None, bands: super::BANDS, projection: FrameProjection::mida(36) }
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
