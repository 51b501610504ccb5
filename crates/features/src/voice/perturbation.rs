//! Jitter and shimmer: how much periods and amplitudes change from cycle to cycle.

use std::f64::consts::PI;
use std::ops::RangeInclusive;

use phonara_core::Clip;

use super::mean;

/// Longer or shorter gaps between pulses, in seconds, are not periods.
const PERIODS: RangeInclusive<f64> = 0.0001..=0.02;
/// Neighbours that differ by more than these factors are taken for errors of tracking.
const PERIOD_FACTOR: f64 = 1.3;
const AMPLITUDE_FACTOR: f64 = 1.6;

/// One value for each cycle, or `None` where there is none.
pub(super) struct Cycles {
    values: Vec<Option<f64>>,
    largest_factor: f64,
}

fn within_factor(a: f64, b: f64, factor: f64) -> bool {
    a.max(b) <= factor * a.min(b)
}

impl Cycles {
    pub(super) fn periods(pulses: &[f64]) -> Self {
        let period =
            |pair: &[f64]| Some(pair[1] - pair[0]).filter(|period| PERIODS.contains(period));
        Self { values: pulses.windows(2).map(period).collect(), largest_factor: PERIOD_FACTOR }
    }

    /// The RMS under a Hann window that reaches a fifth of a period to each side of each pulse.
    pub(super) fn amplitudes(pulses: &[f64], clip: &Clip) -> Self {
        let rate = f64::from(clip.sample_rate);
        let amplitude = |(periods, &time): (&[Option<f64>], &f64)| {
            let (before, after) =
                periods[0].zip(periods[1]).filter(|&(a, b)| within_factor(a, b, PERIOD_FACTOR))?;
            let (mut energy, mut norm) = (0.0, 0.0);
            for n in ((time - 0.2 * before) * rate).ceil() as usize
                ..=((time + 0.2 * after) * rate) as usize
            {
                let offset = n as f64 / rate - time;
                let taper = 0.5
                    + 0.5 * (PI * offset / (0.2 * if offset < 0.0 { before } else { after })).cos();
                (energy, norm) = (
                    energy + (taper * f64::from(*clip.samples.get(n)?)).powi(2),
                    norm + taper * taper,
                );
            }
            Some((energy / norm).sqrt()).filter(|&rms| rms > 0.0)
        };
        let values = Self::periods(pulses)
            .values
            .windows(2)
            .zip(pulses.iter().skip(1))
            .map(amplitude)
            .collect();
        Self { values, largest_factor: AMPLITUDE_FACTOR }
    }

    /// The mean of `departure` over all sound runs of `length` cycles, relative to the mean value.
    fn relative(
        &self,
        length: usize,
        departure: impl Fn(&[Option<f64>]) -> Option<f64>,
    ) -> Option<f64> {
        let is_sound = |pair: &[Option<f64>]| {
            pair[0].zip(pair[1]).is_some_and(|(a, b)| within_factor(a, b, self.largest_factor))
        };
        let runs = self.values.windows(length).filter(|run| run.windows(2).all(is_sound));
        Some(
            mean(runs.filter_map(departure).map(f64::abs))?
                / mean(self.values.iter().flatten().copied())?,
        )
    }

    pub(super) fn local(&self) -> Option<f64> {
        self.relative(2, |pair| Some(pair[1]? - pair[0]?))
    }

    /// The perturbation quotient over an odd number of cycles.
    pub(super) fn quotient(&self, length: usize) -> Option<f64> {
        self.relative(length, |run| Some(run[length / 2]? - mean(run.iter().flatten().copied())?))
    }
}
