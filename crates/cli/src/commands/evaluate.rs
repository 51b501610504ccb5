//! `phonara evaluate`.

use std::path::PathBuf;

use phonara::eval::CrossValidation;
use phonara::io::Reader;
use phonara::tasks::Task;
use serde_json::json;

use crate::data::Data;
use crate::evaluation::Evaluation;
use crate::failure::Failure;
use crate::model_choice::ModelChoice;
use crate::output::{Output, merged, warn};
use crate::progress::Bar;
use crate::report::Destination;
use crate::screening;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    model: ModelChoice,
    /// Labelled data of the kind that the model was trained on
    data: PathBuf,
    #[command(flatten)]
    report: Destination,
}

pub fn run(args: &Args, reader: &Reader) -> Result<Output, Failure> {
    let classifier = args.model.load(reader)?;
    let data = Data::read_for(&classifier, &args.data, reader)?;
    args.report.check(data.files().chain([args.model.model.as_path()]))?;
    let mut evaluation = {
        let _bar = Bar::new("scoring");
        Evaluation::of_model(&classifier, &data).map_err(|error| data.blame(error))?
    };
    if let Some(seen) = data.speakers_seen_by(&classifier) {
        if seen > 0 {
            warn(format!(
                "{seen} of the {} test speakers were also in training, so these figures flatter the model",
                evaluation.groups.len()
            ));
        }
        evaluation.extras = merged(evaluation.extras, json!({ "speakers_in_training": seen }));
    }
    if classifier.model().task() == Task::Voice {
        evaluation.extras = merged(
            evaluation.extras,
            screening::figures(&data, &evaluation.runs, &CrossValidation::folds(5)),
        );
    }
    let name = |path: &PathBuf| path.file_name().unwrap_or_default().display().to_string();
    args.report.finish(
        &format!("{} on {}", name(&args.model.model), name(&args.data)),
        classifier.model().task(),
        &evaluation,
        0,
    )
}
