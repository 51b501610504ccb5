//! Measures of a sustained vowel: pitch, its perturbation, and noise.

mod correlation;
mod harmonicity;
mod perturbation;
mod pitch;
mod pulses;
mod spectral;

use phonara_core::{Clip, Recording, Result};

use self::perturbation::Cycles;
pub use self::pitch::{PitchRange, PitchTrack};

/// What can be measured in a vowel. A measure that cannot be taken is `None`.
///
/// Jitter and shimmer are fractions, not percentages.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct VoiceMeasures {
    /// The median fundamental frequency of the voiced frames.
    pub f0_median_hz: Option<f64>,
    /// Its standard deviation, in semitones.
    pub f0_deviation: Option<f64>,
    /// The mean difference between neighbouring periods, over the mean period.
    pub jitter_local: Option<f64>,
    /// The mean difference between a period and the mean of the three around it, likewise.
    pub jitter_rap: Option<f64>,
    /// The same over five periods.
    pub jitter_ppq5: Option<f64>,
    /// The mean difference between neighbouring amplitudes, over the mean amplitude.
    pub shimmer_local: Option<f64>,
    /// The mean difference between an amplitude and the mean of the three around it, likewise.
    pub shimmer_apq3: Option<f64>,
    /// The same over five cycles.
    pub shimmer_apq5: Option<f64>,
    /// The same over eleven cycles.
    pub shimmer_apq11: Option<f64>,
    /// The mean ratio of harmonics to noise, in decibels.
    pub hnr_db: Option<f64>,
    /// The mean ratio of noise to harmonics.
    pub nhr: Option<f64>,
    /// The soft phonation index: harmonic energy at 70–1,600 Hz over that at 1,600–4,500 Hz.
    pub spi: Option<f64>,
    /// The smoothed cepstral peak prominence, in decibels.
    pub cpps_db: Option<f64>,
}

impl VoiceMeasures {
    /// Measures a whole clip, at its own sample rate.
    ///
    /// # Errors
    /// If a sample is not finite or the range is invalid.
    pub fn of(clip: &Clip, range: PitchRange) -> Result<Self> {
        Self::along(clip, &PitchTrack::of(clip, range)?)
    }

    /// Measures a clip whose pitch has been tracked.
    ///
    /// # Errors
    /// If a sample is not finite.
    pub fn along(clip: &Clip, track: &PitchTrack) -> Result<Self> {
        clip.validate()?;
        let mut voiced: Vec<f64> = track.frequencies.iter().flatten().copied().collect();
        voiced.sort_unstable_by(f64::total_cmp);
        let Some(last) = voiced.len().checked_sub(1) else {
            return Ok(Self { cpps_db: spectral::cpps(clip, track.range), ..Self::default() });
        };
        let semitones = || voiced.iter().map(|hz| 12.0 * hz.log2());
        let centre = mean(semitones()).unwrap_or_default();
        let pulses = track.pulses(clip);
        let (periods, amplitudes) = (Cycles::periods(&pulses), Cycles::amplitudes(&pulses, clip));
        let periodic = harmonicity::periodic_shares(clip, track.range);
        Ok(Self {
            f0_median_hz: Some(f64::midpoint(voiced[last / 2], voiced[last.div_ceil(2)])),
            f0_deviation: mean(semitones().map(|pitch| (pitch - centre).powi(2))).map(f64::sqrt),
            jitter_local: periods.local(),
            jitter_rap: periods.quotient(3),
            jitter_ppq5: periods.quotient(5),
            shimmer_local: amplitudes.local(),
            shimmer_apq3: amplitudes.quotient(3),
            shimmer_apq5: amplitudes.quotient(5),
            shimmer_apq11: amplitudes.quotient(11),
            hnr_db: mean(periodic.iter().map(|r| 10.0 * (r / (1.0 - r)).log10())),
            nhr: mean(periodic.iter().map(|r| (1.0 - r) / r)),
            spi: spectral::spi(clip, track),
            cpps_db: spectral::cpps(clip, track.range),
        })
    }

    /// Each measure with the name of its field.
    pub fn named(&self) -> [(&'static str, Option<f64>); 13] {
        macro_rules! named {
            ($($field:ident)*) => { [$((stringify!($field), self.$field)),*] };
        }
        named!(
            f0_median_hz f0_deviation jitter_local jitter_rap jitter_ppq5 shimmer_local shimmer_apq3
            shimmer_apq5 shimmer_apq11 hnr_db nhr spi cpps_db
        )
    }
}

fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (count, total) =
        values.fold((0.0, 0.0), |(count, total), value| (count + 1.0, total + value));
    Some(total / count).filter(|mean: &f64| mean.is_finite())
}
