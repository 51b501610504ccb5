//! `phonara demo`.

use std::ops::Range;

use phonara::eval::Predictions;
use phonara::prelude::*;
use serde_json::json;

use crate::failure::Failure;
use crate::output::{Output, field_lines, merged};
use crate::progress::Bar;

const TRAINING_SPEAKERS: Range<usize> = 0..16;
const TEST_SPEAKERS: Range<usize> = 16..22;
const UTTERANCES: usize = 8;

pub fn run() -> Result<Output, Failure> {
    let bar = Bar::new("synthesis");
    let (train, train_labels) = phonara::tasks::synthetic::phones(TRAINING_SPEAKERS, UTTERANCES);
    let (test, test_labels) = phonara::tasks::synthetic::phones(TEST_SPEAKERS, UTTERANCES);
    let show = |progress: phonara::Progress<'_>| bar.show(progress);
    let model = phones::recommended().fit_with(
        &train,
        &train_labels,
        &FitOptions::new().progress(&show),
    )?;
    let metrics =
        Predictions::new(&model.predict_log_proba(&test)?, model.classes(), &test_labels)?
            .metrics();

    let figures = merged(
        json!(metrics),
        json!({ "classes": model.classes(), "fit_seconds": model.report().fit_seconds }),
    );
    let text = format!(
        "This speech is synthetic, and easier than real speech.\n\
         Trained on {} phones from {} speakers. Results on {} unseen speakers:\n\n{}\n\
         With your own recordings: phonara train phones DATA -o phones.safetensors\n",
        train_labels.len(),
        TRAINING_SPEAKERS.len(),
        TEST_SPEAKERS.len(),
        field_lines(&figures),
    );
    Ok(Output::new(merged(json!({ "synthetic": true }), figures), text))
}
