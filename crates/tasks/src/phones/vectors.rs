//! The default front end: each segment with its surroundings, as one row.

use std::borrow::Cow;

use phonara_core::{
    Clip, Context, Kind, Part, Persist, Recordings, Result, Row, Rows, Sequence, Targets,
    Transform, Transformer,
};
use phonara_features::{Cmvn, Extractor, Region, SegmentPooling};

use super::{BANDS, log_mel};
use crate::analysis_rate;

/// Log-mel bands less their mean over the recording, averaged over parts of each segment, over
/// windows beside it and over its neighbours. It uses the neighbours' boundaries, never their labels.
#[derive(Clone, Debug)]
pub struct PhoneVectors {
    /// The rate of the analysis. `None` takes that of the training audio, up to 16 kHz.
    pub sample_rate: Option<u32>,
    /// What is averaged.
    pub pooling: SegmentPooling,
}

impl Default for PhoneVectors {
    /// Five parts, three windows that reach 80 ms out and two neighbours on each side: 365 columns.
    fn default() -> Self {
        let parts = [0.0, 0.15, 0.35, 0.65, 0.85, 1.0]
            .array_windows()
            .map(|&[from, to]| Region::within(from, to));
        let reaches = [0.0, 0.015, 0.04, 0.08].array_windows();
        let windows = reaches.flat_map(|&[near, far]| {
            [Region::around(0.0, -far, -near), Region::around(1.0, near, far)]
        });
        Self {
            sample_rate: None,
            pooling: SegmentPooling { regions: parts.chain(windows).collect(), neighbours: 2 },
        }
    }
}

/// Fitted [`PhoneVectors`].
#[derive(Clone, Debug)]
pub struct PhoneVectorMap {
    pub(super) extractor: Extractor,
    pub(super) pooling: SegmentPooling,
}

impl Transformer<Clip> for PhoneVectors {
    type Fitted = PhoneVectorMap;

    fn fit_step(
        &self,
        x: &Recordings<'_, Clip>,
        _: &Targets,
        _: &Context<'_>,
    ) -> Result<PhoneVectorMap> {
        let rate = self.sample_rate.map_or_else(|| analysis_rate(x), Ok)?;
        Ok(PhoneVectorMap {
            extractor: log_mel(rate, BANDS).plan()?,
            pooling: self.pooling.clone(),
        })
    }
}

impl Transform<Clip> for PhoneVectorMap {
    type Output = Row;

    fn apply<'a>(&self, x: <Clip as Kind>::Batch<'a>, context: &Context<'_>) -> Result<Rows<'a>> {
        let rows = self.pooling.pool_all(&x, context, |clip| {
            let bands = self.extractor.sequence(clip)?;
            Ok(Cow::Owned(Sequence { frames: Cmvn::Mean.normalize(&bands.frames)?, ..bands }))
        });
        rows.map(Rows::from)
    }
}

impl Persist for PhoneVectorMap {
    fn store(&self) -> Result<Part> {
        Part::new("phone_vectors")
            .with_part("extractor", &self.extractor)?
            .with_part("pooling", &self.pooling)
    }

    fn restore(part: &Part) -> Result<Self> {
        part.require_kind("phone_vectors")?;
        Ok(Self { extractor: part.part("extractor")?, pooling: part.part("pooling")? })
    }
}
