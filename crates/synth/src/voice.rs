//! The source-filter model: glottal pulses and noise through moving resonances.

use std::f64::consts::{PI, TAU};

use phonara_math::random::{Generator, generator, normal};
use rand::RngExt;

use crate::inventory::{CONSONANTS, Phone, SILENCE, VOWELS};
use crate::{SAMPLE_RATE, Segment};

const RATE: f64 = SAMPLE_RATE as f64;
/// Samples between updates of the articulation.
const TICK: usize = 40;

/// What sets one synthetic speaker apart.
#[derive(Clone, Debug)]
pub struct Voice {
    pitch_hz: f64,
    /// A factor on each of five resonances: tract length, and the speaker's own departures.
    formant_scales: [f64; 5],
    /// How slowly the glottis closes, which sets the spectral tilt.
    softness: f64,
    breathiness: f64,
}

/// A two-pole filter with unit gain at 0 Hz.
#[derive(Clone, Copy, Default)]
struct Resonator {
    feedback: [f64; 2],
    past: [f64; 2],
}

impl Resonator {
    fn tune(&mut self, hz: f64, bandwidth: f64) {
        let radius = (-PI * bandwidth / RATE).exp();
        self.feedback = [2.0 * radius * (TAU * hz / RATE).cos(), -radius * radius];
    }

    fn filter(&mut self, input: f64) -> f64 {
        let [a, b] = self.feedback;
        let output = (1.0 - a - b) * input + a * self.past[0] + b * self.past[1];
        self.past = [output, self.past[0]];
        output
    }
}

impl Voice {
    /// The voice of the speaker with this number.
    pub fn of_speaker(speaker: usize) -> Self {
        let mut generator = generator(0x70_1ce, speaker as u64);
        let smallness: f64 = generator.random();
        Self {
            pitch_hz: 90.0 * 2f64.powf(smallness + 0.3 * generator.random::<f64>()),
            formant_scales: std::array::from_fn(|_| {
                0.92 + 0.2 * smallness + 0.03 * normal(&mut generator)
            }),
            softness: generator.random_range(0.75..0.95),
            breathiness: generator.random_range(0.005..0.04),
        }
    }

    /// Ten random syllables between two silences.
    pub(crate) fn babble(&self, generator: &mut Generator) -> (Vec<f32>, Vec<Segment>) {
        let mut script = vec![(SILENCE, 0.15)];
        for _ in 0..10 {
            script.push((
                CONSONANTS[generator.random_range(0..CONSONANTS.len())],
                generator.random_range(0.06..0.14),
            ));
            script.push((
                VOWELS[generator.random_range(0..VOWELS.len())],
                generator.random_range(0.08..0.24),
            ));
        }
        script.push((SILENCE, 0.15));

        let mut tract = Tract::new(self, generator);
        let (mut samples, mut segments) = (Vec::new(), Vec::new());
        for (mut target, seconds) in script {
            target.formants.iter_mut().for_each(|hz| *hz *= 1.0 + 0.04 * normal(generator));
            let start = samples.len();
            for _ in 0..(seconds * RATE) as usize / TICK {
                tract.approach(&target, generator);
                samples.extend((0..TICK).map(|_| tract.sample(generator)));
            }
            segments.push(Segment { samples: start..samples.len(), phone: target.name });
        }
        let peak = samples.iter().fold(0.0, |peak: f64, sample| peak.max(sample.abs()));
        let gain = generator.random_range(0.3..0.8) / peak;
        let with_room_noise = |sample: f64| (gain * sample + 5e-4 * normal(generator)) as f32;
        (samples.into_iter().map(with_room_noise).collect(), segments)
    }
}

/// The state of a voice while it speaks.
struct Tract<'a> {
    voice: &'a Voice,
    now: Phone,
    resonators: [Resonator; 5],
    hiss: Resonator,
    /// The pitch as a multiple of the voice's own.
    intonation: f64,
    phase: f64,
    flow: f64,
}

impl<'a> Tract<'a> {
    fn new(voice: &'a Voice, generator: &mut Generator) -> Self {
        let intonation = generator.random_range(0.9..1.1);
        Self {
            voice,
            now: SILENCE,
            resonators: Default::default(),
            hiss: Resonator::default(),
            intonation,
            phase: 0.0,
            flow: 0.0,
        }
    }

    /// Moves part of the way to `target`, which makes neighbouring phones colour each other.
    fn approach(&mut self, target: &Phone, generator: &mut Generator) {
        let glide = |value: &mut f64, goal: f64, speed: f64| *value += speed * (goal - *value);
        self.now
            .formants
            .iter_mut()
            .zip(target.formants)
            .for_each(|(hz, goal)| glide(hz, goal, 0.12));
        glide(&mut self.now.voicing, target.voicing, 0.3);
        glide(&mut self.now.frication, target.frication, 0.3);
        glide(&mut self.now.noise_hz, target.noise_hz, 0.5);
        glide(&mut self.intonation, 1.0 + 0.5 * normal(generator), 0.01);

        let [first, second, third] = self.now.formants;
        let resonances =
            [first, second, third, 3500.0, 4500.0].into_iter().zip(self.voice.formant_scales);
        for (resonator, (hz, scale)) in self.resonators.iter_mut().zip(resonances) {
            resonator.tune(hz * scale, 50.0 + 0.04 * hz);
        }
        self.hiss.tune(self.now.noise_hz * self.voice.formant_scales[2], 1200.0);
    }

    fn sample(&mut self, generator: &mut Generator) -> f64 {
        let cycles = self.voice.pitch_hz * self.intonation / RATE;
        self.phase += cycles;
        let pulse = if self.phase >= 1.0 { 1.0 } else { 0.0 };
        self.phase -= pulse;
        self.flow = self.voice.softness * self.flow + pulse - cycles;
        let noise = generator.random_range(-1.0..1.0);
        let source = self.now.voicing * (self.flow + self.voice.breathiness * noise);
        let voiced =
            self.resonators.iter_mut().fold(source, |signal, resonator| resonator.filter(signal));
        voiced + self.hiss.filter(0.05 * self.now.frication * noise)
    }
}
