//! Glottal pulses, by matching each cycle's waveform with the next.

use phonara_core::{Clip, Span};
use phonara_math::{argmax, dot};

use super::PitchTrack;
use super::correlation::{clip_peak, parabola, peak};

/// Cycles that match less well than this get no pulse.
const LEAST_MATCH: f64 = 0.3;
/// Nor do those quieter than this fraction of the clip's peak.
const LEAST_LEVEL: f32 = 0.01;

impl PitchTrack {
    /// The time of each glottal pulse, in seconds.
    ///
    /// Each voiced stretch starts from the largest sample of its middle cycle, and works outwards.
    pub fn pulses(&self, clip: &Clip) -> Vec<f64> {
        let (mut pulses, least_peak) = (Vec::new(), LEAST_LEVEL * clip_peak(clip));
        for span in self.voiced_spans() {
            let Some(anchor) = self.anchor(clip, span) else { continue };
            pulses.push(anchor);
            for direction in [-1.0, 1.0] {
                let mut time = anchor;
                while let Some(hz) =
                    self.at(time).filter(|_| (span.start..span.end).contains(&time))
                {
                    let (next, is_clear) = next_cycle(clip, time, direction / hz, least_peak)
                        .unwrap_or((time + direction / hz, false));
                    pulses.extend(
                        (is_clear && (span.start..span.end).contains(&next)).then_some(next),
                    );
                    time = next;
                }
            }
        }
        pulses.sort_unstable_by(f64::total_cmp);
        pulses
    }

    fn anchor(&self, clip: &Clip, span: Span) -> Option<f64> {
        let (middle, rate) = (f64::midpoint(span.start, span.end), f64::from(clip.sample_rate));
        let half = 0.5 / self.at(middle)?;
        let first = (((middle - half) * rate) as usize).max(1);
        let magnitudes: Vec<f32> = clip
            .samples
            .get(first - 1..((middle + half) * rate) as usize + 2)?
            .iter()
            .map(|sample| sample.abs())
            .collect();
        let top = 1 + argmax(magnitudes.get(1..magnitudes.len() - 1)?);
        let offset = parabola(
            magnitudes[top - 1].into(),
            magnitudes[top].into(),
            magnitudes[top + 1].into(),
        )
        .0;
        Some(((first + top - 1) as f64 + offset.clamp(-0.5, 0.5)) / rate)
    }
}

/// The time, 0.8 to 1.25 signed `period`s on, whose cycle best matches the one around `time`, and
/// whether the match is clear.
fn next_cycle(clip: &Clip, time: f64, period: f64, least_peak: f32) -> Option<(f64, bool)> {
    let rate = f64::from(clip.sample_rate);
    let (first, last) = (
        ((time - 0.5 * period.abs()) * rate).round() as isize,
        ((time + 0.5 * period.abs()) * rate).round() as isize,
    );
    let cycle = |shift: isize| {
        clip.samples.get(usize::try_from(first + shift).ok()?..=usize::try_from(last + shift).ok()?)
    };
    let (own, ends) = (cycle(0)?, [0.8 * period * rate, 1.25 * period * rate]);
    let shifts = ends[0].min(ends[1]).floor() as isize..=ends[0].max(ends[1]).ceil() as isize;
    let energy = f64::from(dot(own, own));
    let likeness = |shift| {
        cycle(shift).map(|other| {
            f64::from(dot(own, other)) / (energy * f64::from(dot(other, other))).sqrt()
        })
    };
    let matches = shifts.clone().map(likeness).collect::<Option<Vec<f64>>>()?;
    let tops = (1..matches.len() - 1)
        .filter(|&k| matches[k] >= matches[k - 1] && matches[k] >= matches[k + 1]);
    let best = tops.max_by(|&a, &b| matches[a].total_cmp(&matches[b]))?;
    let ((offset, height), shift) = (
        parabola(matches[best - 1], matches[best], matches[best + 1]),
        shifts.start() + best as isize,
    );
    Some((
        time + (shift as f64 + offset) / rate,
        height > LEAST_MATCH && peak(cycle(shift)?) > least_peak,
    ))
}
