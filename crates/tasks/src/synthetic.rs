//! Synthetic speech in the form that each task takes, for trying phonara without any files.

use std::ops::Range;

use phonara_core::{Clip, Span};
use phonara_synth::{SAMPLE_RATE, Segment, Utterance, corpus};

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
