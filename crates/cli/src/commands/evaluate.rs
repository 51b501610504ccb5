//! `phonara evaluate`.

use std::path::PathBuf;
use std::time::Instant;

use phonara::eval::Predictions;
use phonara::io::Reader;
use phonara::tasks::AnyClassifier;
use phonara::{Classifier, Report};
use serde_json::{Value, json};

use crate::data::Data;
use crate::failure::Failure;
use crate::output::{Output, merged};
use crate::progress::Bar;

#[derive(clap::Args)]
pub struct Args {
    /// A model file
    model: PathBuf,
    /// Labelled data of the kind that the model was trained on
    data: PathBuf,
}

pub fn run(args: &Args, reader: &Reader) -> Result<Output, Failure> {
    let classifier = phonara::load(&args.model)?;
    let data = Data::read_for(&classifier, &args.data, reader)?;
    Ok(Output::fields(figures(&classifier, &data).map_err(|error| data.blame(error))?))
}

pub fn figures(classifier: &AnyClassifier, data: &Data) -> phonara::Result<Value> {
    let (labels, _bar) = (data.labels()?, Bar::new("scoring"));
    let features = classifier.model().front_end(data.input.clone())?;
    let back_end = Classifier::new(
        classifier.model().back_end(),
        classifier.classes().to_vec(),
        Report::default(),
    );
    let start = Instant::now();
    let log_probabilities = back_end.predict_log_proba(&features)?;
    let predict_seconds = start.elapsed().as_secs_f64();
    let predictions = Predictions::new(&log_probabilities, classifier.classes(), labels)?;
    Ok(merged(json!(predictions.metrics()), json!({ "predict_seconds": predict_seconds })))
}
