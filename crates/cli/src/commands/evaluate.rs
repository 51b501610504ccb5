//! `phonara evaluate`.

use std::path::PathBuf;
use std::time::Instant;

use phonara::eval::{Predictions, Trials};
use phonara::io::Reader;
use phonara::prelude::*;
use phonara::tasks::AnyClassifier;
use phonara::tasks::InputKind;
use phonara::tasks::speakers::SpeakerModel;
use serde_json::{Value, json};

use crate::data::Data;
use crate::failure::Failure;
use crate::model_choice::ModelChoice;
use crate::output::{Output, merged};
use crate::progress::Bar;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    model: ModelChoice,
    /// Labelled data of the kind that the model was trained on
    data: PathBuf,
}

pub fn run(args: &Args, reader: &Reader) -> Result<Output, Failure> {
    let classifier = args.model.load(reader)?;
    let data = Data::read_for(&classifier, &args.data, reader)?;
    Ok(Output::fields(figures(&classifier, &data).map_err(|error| data.blame(error))?))
}

pub fn figures(classifier: &AnyClassifier, data: &Data) -> phonara::Result<Value> {
    let (labels, _bar) = (data.labels()?, Bar::new("scoring"));
    if let Some(model) = classifier.model().speakers() {
        return speaker_figures(model, classifier.classes(), data, labels);
    }
    let features = classifier.model().front_end(data.input.clone())?;
    let back_end = classifier.with_model(classifier.model().back_end());
    let start = Instant::now();
    let log_probabilities = back_end.predict_log_proba(&features)?;
    let predict_seconds = start.elapsed().as_secs_f64();
    let predictions = Predictions::new(&log_probabilities, classifier.classes(), labels)?;
    Ok(merged(json!(predictions.metrics()), json!({ "predict_seconds": predict_seconds })))
}

fn speaker_figures(
    model: &SpeakerModel,
    classes: &[String],
    data: &Data,
    labels: &[String],
) -> phonara::Result<Value> {
    let speech = Clip::unwrap(data.input.clone())?.map(|_, clip| model.listen(clip))?.concat();
    let start = Instant::now();
    let assessments = model.assess_many(&speech)?;
    let predict_seconds = start.elapsed().as_secs_f64();
    let log_probabilities =
        DMatrix::from_fn(labels.len(), classes.len(), |i, j| assessments[i].log_probabilities[j]);
    let metrics = Predictions::new(&log_probabilities, classes, labels)?.metrics();
    let claims = || {
        assessments.iter().zip(labels).flat_map(|(assessment, label)| {
            assessment.verdicts.iter().zip(classes.iter().map(move |class| class == label))
        })
    };
    let share = |target: bool| {
        claims().filter(|claim| claim.1 == target && claim.0.accepted != target).count() as f64
            / claims().filter(|claim| claim.1 == target).count() as f64
    };
    let trials = Trials::new(claims().map(|(verdict, target)| (verdict.score, target)))?;
    let detection = json!({ "eer": trials.eer(), "min_dcf": trials.min_dcf(0.01), "cllr": trials.cllr(), "false_accept": share(false), "miss": share(true), "predict_seconds": predict_seconds });
    Ok(merged(json!(metrics), detection))
}
