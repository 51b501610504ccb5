//! A discriminant projection of frames, learned from labelled spans.

use phonara_core::{
    Context, Error, Kind, Recordings, Result, Rows, Scaler, Sequence, Targets, Transform,
    Transformer, require,
};
use phonara_math::{Matrix, parallel};

use crate::scatter::Scatter;
use crate::{LdaProjection, Projection};

/// Projects every frame onto the directions that best separate the parts of labelled spans.
///
/// Each span is cut into equal parts, and each part of each class is a class of its own, so that
/// directions which tell a phone's onset from its release are kept.
#[derive(Clone, Debug)]
pub struct FrameProjection {
    /// The projection.
    pub lda: LdaProjection,
    /// Parts in each span.
    pub parts: usize,
}

impl FrameProjection {
    /// LDA to `dimensions` columns, with three parts in each span.
    pub fn lda(dimensions: usize) -> Self {
        Self { lda: LdaProjection::new(dimensions), parts: 3 }
    }

    /// The sums over the labelled frames of one sequence.
    fn scatter(
        &self,
        sequence: &Sequence,
        scaler: &Scaler,
        y: &Targets,
        first_sample: usize,
    ) -> Result<Scatter> {
        let rows = Rows::from(sequence.frames.view());
        rows.require_width(scaler.width())?;
        let (mut frames, mut targets) = (Vec::new(), Vec::new());
        for (sample, &span) in (first_sample..).zip(sequence.sample_spans().iter()) {
            let range = sequence.frames_in(span);
            for position in 0..range.len() {
                let part = (2 * position + 1) * self.parts / (2 * range.len());
                targets.push((y.classes[sample] * self.parts + part, y.weights[sample]));
            }
            frames.extend(range);
        }
        let mut frames = scaler.gather::<f32>(&rows, frames.into_iter());
        Ok(Scatter::of_block(&mut frames, y.class_count * self.parts, targets.into_iter()))
    }
}

/// A rough scaler from a few recordings. It only has to keep `f32` sums well conditioned.
fn rough_scaler(x: &Recordings<'_, Sequence>) -> Result<Scaler> {
    let spread = (0..x.len()).step_by(x.len().div_ceil(32));
    let parts = parallel::try_map(spread, |index, _| {
        x.with(index, |sequence| Ok(sequence.frames.clone()))
    })?;
    let width = parts.first().ok_or_else(|| Error::data("there are no recordings"))?.ncols();
    parts.iter().try_for_each(|part| require::count("columns", width, part.ncols()))?;
    let frames = Matrix::stack(width, parts.iter());
    Scaler::standardizing(&frames.view().into(), &vec![1.0; frames.nrows()])
}

impl Transformer<Sequence> for FrameProjection {
    type Fitted = Projection;

    fn fit_step(
        &self,
        x: &Recordings<'_, Sequence>,
        y: &Targets,
        context: &Context<'_>,
    ) -> Result<Projection> {
        require::within("parts in a span", self.parts, 1..=16)?;
        let (scaler, classes) = (rough_scaler(x)?, y.class_count * self.parts);
        self.lda.validate(scaler.width())?;
        let (mut scatter, mut done) = (Scatter::new(classes, scaler.width()), 0);
        parallel::try_reduce(
            0..x.len(),
            |index, _| {
                x.with(index, |sequence| {
                    self.scatter(sequence, &scaler, y, x.samples_of(index).start)
                })
            },
            |part| {
                scatter.merge(&part?);
                done += 1;
                context.advance("projection", done, Some(x.len()))
            },
        )?;
        Ok(Projection::new(scaler, self.lda.directions(&scatter)?, &scatter.grand_mean()))
    }
}

impl Transform<Sequence> for Projection {
    type Output = Sequence;

    fn apply<'a>(
        &self,
        x: <Sequence as Kind>::Batch<'a>,
        _: &Context<'_>,
    ) -> Result<Recordings<'a, Sequence>> {
        let projection = self.clone();
        Ok(x.convert_on_demand(move |sequence| {
            Ok(sequence.with_frames(projection.project(&sequence.frames.view().into())?))
        }))
    }
}
