//! Synthetic speech in the form that each task takes, for trying phonara without any files.

use std::ops::Range;

use phonara_core::{Clip, Span};
use phonara_math::random::{generator, normal, uniform};
use phonara_synth::{SAMPLE_RATE, Segment, Utterance, Vowel, corpus};

/// Clips with one span for each phone, and the label of every span.
pub fn phones(speakers: Range<usize>, utterances: usize) -> (Vec<Clip>, Vec<String>) {
    let seconds = |sample: usize| sample as f64 / f64::from(SAMPLE_RATE);
    let span =
        |segment: &Segment| Span::new(seconds(segment.samples.start), seconds(segment.samples.end));
    let (mut clips, mut labels) = (Vec::new(), Vec::new());
    for utterance in corpus(speakers, utterances, 0) {
        labels.extend(utterance.segments.iter().map(|segment| segment.phone.to_owned()));
        clips.push(
            Clip::new(utterance.samples, SAMPLE_RATE)
                .with_spans(utterance.segments.iter().map(span).collect()),
        );
    }
    (clips, labels)
}

/// Clips, and the name of the speaker of each. `seed` chooses what is said.
pub fn speakers(speakers: Range<usize>, utterances: usize, seed: u64) -> (Vec<Clip>, Vec<String>) {
    let named = |utterance: Utterance| {
        (Clip::new(utterance.samples, SAMPLE_RATE), format!("speaker{}", utterance.speaker))
    };
    corpus(speakers, utterances, seed).into_iter().map(named).unzip()
}

/// One sustained vowel from each subject, and whether it is `healthy` or `rough`. Every second one
/// is rough: on average it has more jitter, shimmer and noise.
pub fn voices(subjects: Range<usize>) -> (Vec<Clip>, Vec<String>) {
    let voice = |subject: usize, _: &mut _| {
        let (generator, roughness) = (&mut generator(subject as u64, 1), (subject % 2) as f64);
        let pitch_hz = 95.0 + 130.0 * uniform(generator);
        let mut excess = || (roughness + 0.4 * normal(generator)).exp();
        let (jitter, shimmer, hnr_db) =
            (0.003 * excess(), 0.02 * excess(), 26.0 - 5.0 * excess().ln());
        let vowel =
            Vowel { pitch_hz, jitter, shimmer, hnr_db, seed: subject as u64, ..Vowel::default() };
        (
            Clip::new(vowel.synthesize().samples, SAMPLE_RATE),
            ["healthy", "rough"][subject % 2].to_owned(),
        )
    };
    phonara_math::parallel::map(subjects, voice).into_iter().unzip()
}
