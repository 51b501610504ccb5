//! Voice measures of synthetic vowels whose perturbation is known.

use phonara::features::voice::{PitchRange, VoiceMeasures};
use phonara::prelude::*;
use phonara::synth::{Phonation, Vowel};
use phonara::tasks::synthetic;

use crate::support::*;

fn measure(vowel: Vowel) -> (VoiceMeasures, Phonation) {
    let phonation = vowel.synthesize();
    (
        VoiceMeasures::of(
            &Clip::new(phonation.samples.clone(), vowel.sample_rate),
            PitchRange::default(),
        )
        .unwrap(),
        phonation,
    )
}

/// The mean distance of each value from the mean of `width` around it, or for a width of 2 from
/// its neighbour, over the mean value.
fn perturbation(values: &[f64], width: usize) -> f64 {
    let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
    let distance =
        |run: &[f64]| (run[width / 2] - if width == 2 { run[0] } else { mean(run) }).abs();
    mean(&values.windows(width).map(distance).collect::<Vec<_>>()) / mean(values)
}

#[test]
fn pitch_is_found_at_any_height_and_rate() {
    for (pitch_hz, sample_rate) in
        [(85.0, 8_000), (131.0, 16_000), (247.0, 44_100), (410.0, 50_000)]
    {
        let (measures, _) =
            measure(Vowel { pitch_hz, sample_rate, hnr_db: 30.0, ..Vowel::default() });
        approx::assert_relative_eq!(measures.f0_median_hz.unwrap(), pitch_hz, max_relative = 2e-3);
        assert!(
            measures.f0_deviation.unwrap() < 0.05
                && measures.jitter_local.unwrap() < 1e-3
                && measures.shimmer_local.unwrap() < 0.03
        );
    }
}

#[test]
fn jitter_and_shimmer_are_those_of_the_cycles() {
    for (amount, sample_rate) in [(0.004, 16_000), (0.012, 44_100)] {
        let (m, Phonation { periods, .. }) =
            measure(Vowel { jitter: amount, sample_rate, ..Vowel::default() });
        for (found, width) in [(m.jitter_local, 2), (m.jitter_rap, 3), (m.jitter_ppq5, 5)] {
            approx::assert_relative_eq!(
                found.unwrap(),
                perturbation(&periods, width),
                max_relative = 0.08
            );
        }
        let (m, Phonation { amplitudes, .. }) =
            measure(Vowel { shimmer: 6.0 * amount, sample_rate, ..Vowel::default() });
        for (found, width) in
            [(m.shimmer_local, 2), (m.shimmer_apq3, 3), (m.shimmer_apq5, 5), (m.shimmer_apq11, 11)]
        {
            approx::assert_relative_eq!(
                found.unwrap(),
                perturbation(&amplitudes, width),
                max_relative = 0.08
            );
        }
    }
}

#[test]
fn noise_and_brightness_move_their_measures() {
    let noisy = [5.0, 15.0, 25.0].map(|hnr_db| {
        let (measures, _) = measure(Vowel { hnr_db, ..Vowel::default() });
        approx::assert_abs_diff_eq!(measures.hnr_db.unwrap(), hnr_db, epsilon = 1.5);
        approx::assert_abs_diff_eq!(-10.0 * measures.nhr.unwrap().log10(), hnr_db, epsilon = 1.5);
        measures.cpps_db.unwrap()
    });
    assert!(noisy[0] + 1.0 < noisy[1] && noisy[1] + 1.0 < noisy[2], "{noisy:?}");
    // Once the third resonance dominates the upper band, doubling it quarters the index.
    let [bright, brighter] = [6.0, 12.0]
        .map(|brightness| measure(Vowel { brightness, ..Vowel::default() }).0.spi.unwrap());
    approx::assert_relative_eq!(bright / brighter, 4.0, max_relative = 0.2);
}

#[test]
fn what_cannot_be_measured_is_missing_and_still_classified() {
    let (mut clips, labels) = synthetic::voices(0..40);
    clips[3] = Clip::new(vec![0.0; 16_000], 16_000);
    clips[5] = Clip::new(noise(16_000, 1), 16_000);
    for clip in [&clips[3], &clips[5]] {
        let measures = VoiceMeasures::of(clip, PitchRange::default()).unwrap();
        assert!(
            measures.named()[..12].iter().all(|(_, value)| value.is_none())
                && measures.cpps_db.is_none_or(f64::is_finite)
        );
    }
    let model = voice::recommended().fit(&clips, &labels).unwrap();
    assert!(model.predict_proba(&clips).unwrap().iter().all(|p| p.is_finite()));
    let (mut test, truth) = synthetic::voices(40..70);
    test.iter_mut().for_each(|clip| drop(clip.samples.splice(..0, [0.0; 9000])));
    assert!(accuracy(&model.predict(&test).unwrap(), &truth) > 0.85);
}
