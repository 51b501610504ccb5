//! A sustained vowel whose every cycle is known.

use std::f64::consts::{PI, TAU};

use phonara_math::random::{generator, normal};

/// The frequency, bandwidth and strength of each resonance of /a/. They are broad, so that one
/// cycle has died away before the next.
const FORMANTS: [(f64, f64, f64); 3] =
    [(700.0, 220.0, 1.0), (1200.0, 260.0, 0.5), (2600.0, 320.0, 0.15)];

/// The settings of a sustained /a/.
#[derive(Clone, Debug)]
pub struct Vowel {
    /// The mean fundamental frequency.
    pub pitch_hz: f64,
    /// The standard deviation of the periods, as a share of their mean.
    pub jitter: f64,
    /// The standard deviation of the cycles' amplitudes, as a share of their mean.
    pub shimmer: f64,
    /// The power of the voice over that of added white noise, in decibels.
    pub hnr_db: f64,
    /// The strength of the highest resonance, as a multiple of the usual.
    pub brightness: f64,
    /// The length.
    pub seconds: f64,
    /// Samples per second.
    pub sample_rate: u32,
    /// The seed of the perturbations.
    pub seed: u64,
}

/// A synthesised [`Vowel`].
#[derive(Clone, Debug)]
pub struct Phonation {
    /// The signal.
    pub samples: Vec<f32>,
    /// The length of each cycle, in seconds.
    pub periods: Vec<f64>,
    /// The amplitude of each cycle.
    pub amplitudes: Vec<f64>,
}

impl Default for Vowel {
    /// One and a half steady, clean seconds at 120 Hz.
    fn default() -> Self {
        Self {
            pitch_hz: 120.0,
            jitter: 0.0,
            shimmer: 0.0,
            hnr_db: 60.0,
            brightness: 1.0,
            seconds: 1.5,
            sample_rate: crate::SAMPLE_RATE,
            seed: 0,
        }
    }
}

impl Vowel {
    /// Rings the resonances once in each cycle, at times that need not fall on a sample.
    pub fn synthesize(&self) -> Phonation {
        let (rate, generator) = (f64::from(self.sample_rate), &mut generator(self.seed, 0));
        let (mut signal, mut periods, mut amplitudes) =
            (vec![0.0; (self.seconds * rate) as usize], Vec::new(), Vec::new());
        let ring = |t: f64| {
            let gains = FORMANTS.iter().zip([1.0, 1.0, self.brightness]);
            gains
                .map(|((hz, width, strength), gain)| {
                    gain * strength * (-PI * width * t).exp() * (TAU * hz * t).sin()
                })
                .sum::<f64>()
        };
        let mut onset = 0.0;
        while onset < self.seconds {
            let amplitude = 0.3 * (1.0 + self.shimmer * normal(generator));
            let reached = signal
                .iter_mut()
                .enumerate()
                .skip((onset * rate).ceil() as usize)
                .take((0.02 * rate) as usize);
            reached.for_each(|(n, sample)| *sample += amplitude * ring(n as f64 / rate - onset));
            let period = ((1.0 + self.jitter * normal(generator)) / self.pitch_hz).max(1e-4);
            periods.push(period);
            amplitudes.push(amplitude);
            onset += period;
        }
        let power = signal.iter().map(|sample| sample * sample).sum::<f64>() / signal.len() as f64;
        let noise = (power / 10f64.powf(self.hnr_db / 10.0)).sqrt();
        Phonation {
            samples: signal
                .iter()
                .map(|sample| (sample + noise * normal(generator)) as f32)
                .collect(),
            periods,
            amplitudes,
        }
    }
}
