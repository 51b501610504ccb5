//! One fixed-length vector for each segment of a sequence.

use phonara_core::{
    Context, Error, Kind, Result, Row, Rows, Sequence, Span, Timing, Transform, require,
};
use phonara_math::{Matrix, add_scaled, parallel};
use serde::{Deserialize, Serialize};

/// Shorter segments and regions count as this many seconds long.
const SHORTEST: f64 = 0.001;

/// A time relative to a segment.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Anchor {
    /// The place within the segment: 0 is its start and 1 its end.
    pub fraction: f64,
    /// Seconds after that place.
    pub offset: f64,
}

impl Anchor {
    fn time(self, span: Span) -> f64 {
        span.start + self.fraction * span.duration() + self.offset
    }
}

/// A stretch in or near a segment, over which frames are averaged.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Region {
    /// Where it starts.
    pub from: Anchor,
    /// Where it ends.
    pub to: Anchor,
}

impl Region {
    /// The part of the segment between two fractions of its length.
    pub fn within(from: f64, to: f64) -> Self {
        Self {
            from: Anchor { fraction: from, offset: 0.0 },
            to: Anchor { fraction: to, offset: 0.0 },
        }
    }

    /// From `from` to `to` seconds after the given fraction of the segment.
    pub fn around(fraction: f64, from: f64, to: f64) -> Self {
        Self { from: Anchor { fraction, offset: from }, to: Anchor { fraction, offset: to } }
    }
}

/// Turns each span into one row: the mean frame of each region, then the log duration.
///
/// Each frame stands for the step around its middle, and counts by how much of that lies within
/// the region. The first and last frames reach outward, so any span gets its vector.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SegmentPooling {
    /// The regions, in output order.
    pub regions: Vec<Region>,
}
fixed_step!(SegmentPooling, "segment_pooling");

impl Default for SegmentPooling {
    /// The KLR paper's regions: three in the ratio 3-4-3, and 50 ms around each boundary.
    fn default() -> Self {
        let thirds =
            [(0.0, 0.3), (0.3, 0.7), (0.7, 1.0)].map(|(from, to)| Region::within(from, to));
        let boundaries = [0.0, 1.0].map(|fraction| Region::around(fraction, -0.025, 0.025));
        Self { regions: thirds.into_iter().chain(boundaries).collect() }
    }
}

impl SegmentPooling {
    fn validate(&self) -> Result<()> {
        require::within("pooling regions", self.regions.len(), 1..=256)?;
        self.regions.iter().flat_map(|region| [region.from, region.to]).try_for_each(|anchor| {
            require::within("region fraction", anchor.fraction, 0.0..=1.0)?;
            require::within("region offset", anchor.offset, -60.0..=60.0)
        })
    }

    /// One row for each sample of `sequence`.
    ///
    /// # Errors
    /// If a setting is out of range or there are no frames.
    pub fn pool(&self, sequence: &Sequence) -> Result<Matrix<f32>> {
        self.validate()?;
        let (spans, width) = (sequence.sample_spans(), sequence.frames.ncols());
        if sequence.frames.as_slice().is_empty() {
            return Err(Error::data("there are no frames to pool"));
        }
        let mut rows = Matrix::zeros(spans.len(), self.regions.len() * width + 1);
        for (row, &span) in rows.iter_rows_mut().zip(spans.iter()) {
            for (target, region) in row.chunks_exact_mut(width).zip(&self.regions) {
                average(sequence, region.from.time(span), region.to.time(span), target);
            }
            row[self.regions.len() * width] = span.duration().max(SHORTEST).ln() as f32;
        }
        Ok(rows)
    }
}

fn average(sequence: &Sequence, start: f64, end: f64, target: &mut [f32]) {
    let (Timing { first, step }, last) = (sequence.timing, sequence.frames.nrows() - 1);
    // On this axis frame t covers t..t + 1.
    let position = |time: f64| (time - first) / step + 0.5;
    let (from, to) = (position(start), position(end.max(start + SHORTEST)));
    for t in (from as usize).min(last)..=(to as usize).min(last) {
        let low = if t == 0 { from } else { from.max(t as f64) };
        let high = if t == last { to } else { to.min(t as f64 + 1.0) };
        add_scaled(target, ((high - low) / (to - from)) as f32, sequence.frames.row(t));
    }
}

impl Transform<Sequence> for SegmentPooling {
    type Output = Row;

    fn apply<'a>(
        &self,
        x: <Sequence as Kind>::Batch<'a>,
        context: &Context<'_>,
    ) -> Result<Rows<'a>> {
        let (mut rows, mut done) = (Matrix::<f32>::default(), 0);
        parallel::try_reduce(
            0..x.len(),
            |index, _| x.with(index, |sequence| self.pool(sequence)),
            |pooled| {
                let pooled = pooled?;
                if done == 0 {
                    rows.reshape(x.sample_count(), pooled.ncols());
                }
                require::count("pooled columns", rows.ncols(), pooled.ncols())
                    .map_err(|e| e.in_file(x.name(done)))?;
                rows.view_mut().rows(x.samples_of(done)).copy_from(pooled.view());
                done += 1;
                context.advance("segments", done, Some(x.len()))
            },
        )?;
        Ok(rows.into())
    }
}
