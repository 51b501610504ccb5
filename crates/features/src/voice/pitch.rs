//! The fundamental frequency, by Boersma's autocorrelation method (1993).

use std::ops::Range;

use phonara_core::{Clip, Recording, Result, Span, Timing, require};

use super::correlation::{
    REACH, STEP, Transforms, center, clip_peak, frame_starts, peak, peaks, refine_peak,
};

const PERIODS_PER_WINDOW: f64 = 3.0;
const SILENCE: f64 = 0.03;
const VOICING: f64 = 0.45;
/// Favours the higher of two octaves that explain a frame equally well.
const OCTAVE_COST: f64 = 0.01;
const OCTAVE_JUMP_COST: f64 = 0.35;
const VOICING_CHANGE_COST: f64 = 0.14;
const CANDIDATES: usize = 15;

/// Where the fundamental is sought.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PitchRange {
    /// The lowest, in hertz.
    pub floor_hz: f64,
    /// The highest, in hertz.
    pub ceiling_hz: f64,
}

impl Default for PitchRange {
    /// 75 to 500 Hz.
    fn default() -> Self {
        Self { floor_hz: 75.0, ceiling_hz: 500.0 }
    }
}

/// The fundamental frequency every 10 ms.
#[derive(Clone, Debug)]
pub struct PitchTrack {
    /// In hertz; `None` where the frame is unvoiced.
    pub frequencies: Vec<Option<f64>>,
    /// When the frames occur.
    pub timing: Timing,
    pub(super) range: PitchRange,
}

#[derive(Clone, Copy)]
struct Candidate {
    /// The frequency's base-2 logarithm; `None` for unvoiced.
    octaves: Option<f64>,
    strength: f64,
}

/// The strength of "unvoiced", which grows as a frame gets quiet beside the clip's peak.
pub(super) fn unvoiced_strength(relative_peak: f32, silence: f64, voicing: f64) -> f64 {
    voicing + (2.0 - f64::from(relative_peak) * (1.0 + voicing) / silence).max(0.0)
}

impl PitchTrack {
    /// Tracks a clip. The signal's autocorrelation is divided by the window's, its peaks are the
    /// candidates, and the best path through them is the track.
    ///
    /// # Errors
    /// If a sample is not finite or the range is invalid.
    pub fn of(clip: &Clip, range: PitchRange) -> Result<Self> {
        clip.validate()?;
        require::within("pitch floor", range.floor_hz, 20.0..=400.0)?;
        require::within("pitch ceiling", range.ceiling_hz, 1.5 * range.floor_hz..=4000.0)?;
        let rate = f64::from(clip.sample_rate);
        let (length, longest) = (
            (PERIODS_PER_WINDOW * rate / range.floor_hz) as usize,
            (rate / range.floor_hz) as usize + 1,
        );
        let (lags, shortest) = (longest + REACH + 1, ((rate / range.ceiling_hz) as usize).max(2));
        let (mut transforms, mut power, mut frame) =
            (Transforms::new(length, length + lags), Vec::new(), vec![1.0; length]);
        transforms.power(&frame, &mut power);
        let (window, loudest) = (transforms.back(&power)[..lags].to_vec(), clip_peak(clip));

        let candidates = |start: usize| {
            center(&clip.samples[start..start + length], &mut frame);
            let middle = peak(&frame[(length - longest) / 2..(length + longest) / 2])
                / loudest.max(f32::MIN_POSITIVE);
            let mut candidates = vec![Candidate {
                octaves: None,
                strength: unvoiced_strength(middle, SILENCE, VOICING),
            }];
            transforms.power(&frame, &mut power);
            let correlation = &mut transforms.back(&power)[..lags];
            let scale = window[0] / correlation[0];
            correlation
                .iter_mut()
                .zip(&window)
                .for_each(|(value, window)| *value *= scale / window);
            for lag in peaks(correlation, shortest..longest + 1, 0.5 * VOICING as f32) {
                let (lag, height) = refine_peak(correlation, lag);
                let (octaves, in_range) =
                    ((rate / lag).log2(), rate / lag <= range.ceiling_hz && height.is_finite());
                candidates.extend(in_range.then(|| Candidate {
                    octaves: Some(octaves),
                    strength: height - OCTAVE_COST * (range.ceiling_hz.log2() - octaves),
                }));
            }
            candidates[1..].sort_by(|a, b| b.strength.total_cmp(&a.strength));
            candidates.truncate(CANDIDATES);
            candidates
        };
        let first = (frame_starts(clip, length, STEP).next().unwrap_or(0) as f64
            + length as f64 / 2.0)
            / rate;
        let frames: Vec<Vec<Candidate>> =
            frame_starts(clip, length, STEP).map(candidates).collect();
        Ok(Self { frequencies: best_path(&frames), timing: Timing { first, step: STEP }, range })
    }

    /// The runs of voiced frames in which `continues` holds for each pair of neighbours.
    fn runs(&self, continues: impl Fn(f64, f64) -> bool) -> Vec<Range<usize>> {
        let mut end = 0;
        let runs =
            self.frequencies.chunk_by(|a, b| a.zip(*b).is_some_and(|(a, b)| continues(a, b)));
        runs.filter_map(|run| {
            end += run.len();
            run[0].map(|_| end - run.len()..end)
        })
        .collect()
    }

    fn span(&self, frames: Range<usize>) -> Span {
        let edge = |frame: usize| self.timing.first + (frame as f64 - 0.5) * self.timing.step;
        Span::new(edge(frames.start), edge(frames.end))
    }

    /// The voiced stretches.
    pub fn voiced_spans(&self) -> Vec<Span> {
        self.runs(|_, _| true).into_iter().map(|frames| self.span(frames)).collect()
    }

    /// From the first to the last frame of sustained voicing, without onset and decay. Breaks in
    /// between stay, since they belong to a disorder; coughs and words around it do not.
    pub fn steady_vowel(&self) -> Option<Span> {
        let runs = self.runs(|a, b| (a / b).log2().abs() < 0.3);
        let longest = runs.iter().map(Range::len).max().filter(|&frames| frames >= 10)?;
        let mut sustained = runs.iter().filter(|run| 2 * run.len() >= longest.min(100));
        let first = sustained.next()?;
        let frames = first.start..sustained.next_back().unwrap_or(first).end;
        let margin = (frames.len() / 10).min(25);
        Some(self.span(frames.start + margin..frames.end - margin))
    }

    /// The track of the clip that `span` cuts out.
    #[must_use]
    pub fn within(&self, span: Span) -> Self {
        let frame = |seconds: f64| {
            (((seconds - self.timing.first) / self.timing.step).ceil() as usize)
                .min(self.frequencies.len())
        };
        let (first, step) = (frame(span.start), self.timing.step);
        let timing = Timing { first: self.timing.first + first as f64 * step - span.start, step };
        Self {
            frequencies: self.frequencies[first..frame(span.end).max(first)].to_vec(),
            timing,
            range: self.range,
        }
    }

    /// The frequency of the frame nearest to a time.
    pub fn at(&self, seconds: f64) -> Option<f64> {
        let frame = ((seconds - self.timing.first) / self.timing.step).round();
        *self.frequencies.get(frame as usize).filter(|_| frame >= 0.0)?
    }
}

/// The Viterbi path that has the most strength less the costs of its changes.
fn best_path(frames: &[Vec<Candidate>]) -> Vec<Option<f64>> {
    let cost = |a: &Candidate, b: &Candidate| match (a.octaves, b.octaves) {
        (Some(a), Some(b)) => OCTAVE_JUMP_COST * (a - b).abs(),
        (None, None) => 0.0,
        _ => VOICING_CHANGE_COST,
    };
    let (mut totals, mut origins) = ([0.0; CANDIDATES], vec![[0; CANDIDATES]; frames.len()]);
    for (t, candidates) in frames.iter().enumerate() {
        let (before, earlier) = (totals, &frames[t.saturating_sub(1)]);
        totals.fill(f64::NEG_INFINITY);
        for (k, candidate) in candidates.iter().enumerate() {
            let arrivals = earlier
                .iter()
                .enumerate()
                .map(|(j, origin)| (before[j] - cost(origin, candidate) + candidate.strength, j));
            (totals[k], origins[t][k]) =
                arrivals.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default();
        }
    }
    let (mut path, mut chosen) = (vec![None; frames.len()], phonara_math::argmax(&totals));
    for t in (0..frames.len()).rev() {
        (path[t], chosen) = (frames[t][chosen].octaves.map(f64::exp2), origins[t][chosen]);
    }
    path
}
