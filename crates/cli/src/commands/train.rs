//! `phonara train`.

use std::path::PathBuf;

use phonara::Estimator;
use phonara::io::Reader;
use phonara::tasks::{AnyClassifier, AnyEstimator};
use serde_json::{Value, json};

use crate::data::Data;
use crate::failure::Failure;
use crate::output::{Output, check_destination, merged, warn};
use crate::progress::Bar;
use crate::recipe::{Recipe, TaskName};

#[derive(clap::Args)]
pub struct Args {
    task: TaskName,
    /// A manifest or folder of recordings; for `table`, a CSV, NPZ or LIBSVM file
    data: PathBuf,
    /// The model file to write
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    #[command(flatten)]
    recipe: Recipe,
}

pub fn run(args: &Args, reader: &Reader) -> Result<Output, Failure> {
    let estimator = args.recipe.estimator(args.task, reader)?;
    let data = args.recipe.shared.read(args.task, &args.data, reader)?;
    check_destination(&args.output, data.files().chain(args.recipe.shared.background.as_deref()))?;
    let classifier = fit(&estimator, &args.recipe, &data)?;
    if let Some(rate) = classifier.model().sample_rate() {
        data.warn_of_missing_band(rate);
    }
    classifier.save(&args.output)?;
    print_warnings(&classifier);
    Ok(Output::fields(merged(json!({ "samples": data.len() }), summary(&classifier))))
}

pub fn fit(
    estimator: &AnyEstimator,
    recipe: &Recipe,
    data: &Data,
) -> phonara::Result<AnyClassifier> {
    let bar = Bar::new("training");
    let show = |progress: phonara::Progress<'_>| bar.show(progress);
    let options = recipe.fit_options(data).progress(&show);
    data.describe_in(
        estimator
            .fit_with(&data.input, data.labels()?, &options)
            .map_err(|error| data.blame(error))?,
    )
}

pub fn print_warnings(classifier: &AnyClassifier) {
    for warning in &classifier.report().warnings {
        match warning.class.and_then(|class| classifier.classes().get(class)) {
            Some(label) => warn(format!("class \"{label}\": {}", warning.message)),
            None => warn(&warning.message),
        }
    }
}

/// The classes of a model and the course of its fit.
pub fn summary(classifier: &AnyClassifier) -> Value {
    let report = classifier.report();
    json!({
        "classes": classifier.classes(),
        "fit_seconds": report.fit_seconds,
        "iterations": report.iterations,
        "converged": report.converged,
        "details": report.details,
    })
}
