//! `phonara cross-validate`.

use std::path::PathBuf;

use phonara::eval::CrossValidation;
use phonara::io::Reader;
use phonara::tasks::{Input, Task};
use phonara::{Kind, Targets};
use serde_json::json;

use crate::evaluation::{Evaluation, Scores};
use crate::failure::Failure;
use crate::output::{Output, merged};
use crate::progress::Bar;
use crate::recipe::{Recipe, TaskName};
use crate::report::Destination;
use crate::screening;

#[derive(clap::Args)]
pub struct Args {
    task: TaskName,
    /// A manifest or folder of recordings; for `table`, a CSV, NPZ or LIBSVM file
    data: PathBuf,
    /// Parts into which the speakers, or else the samples, are divided
    #[arg(long, default_value_t = 5, value_name = "K")]
    folds: usize,
    /// Times that the folds are drawn anew
    #[arg(long, default_value_t = 1, value_name = "R")]
    repeats: usize,
    #[command(flatten)]
    report: Destination,
    #[command(flatten)]
    recipe: Recipe,
}

pub fn run(args: &Args, reader: &Reader) -> Result<Output, Failure> {
    let (task, seed) = (Task::from(args.task), args.recipe.shared.seed);
    let estimator = args.recipe.estimator(args.task, reader)?;
    let data = args.recipe.shared.read(args.task, &args.data, reader)?;
    args.report.check(data.files())?;
    let (plan, labels) =
        (CrossValidation::folds(args.folds).repeats(args.repeats).seed(seed), data.labels()?);
    let (classes, y) = Targets::of_labels(labels);

    let (bar, mut claims, mut done) = (Bar::new("folds"), Vec::<Vec<_>>::new(), 0);
    let runs = plan.run_with(
        &estimator,
        &data.input,
        labels,
        &args.recipe.fit_options(&data),
        |repeat, classifier, test| {
            let scores = Scores::of(classifier, <Input as Kind>::select(&data.input, test))?;
            claims.resize_with(repeat + 1, Vec::new);
            claims[repeat].extend(scores.claims(classifier.classes(), &y.select(test).classes));
            done += 1;
            bar.count(done, args.folds * args.repeats);
            Ok(scores.log_probabilities)
        },
    );
    drop(bar);
    let mut evaluation =
        Evaluation::new(task, &data, classes, runs.map_err(|error| data.blame(error))?)?;
    (evaluation.claims, evaluation.extras) =
        (claims, json!({ "folds": args.folds, "repeats": args.repeats }));
    if task == Task::Voice {
        evaluation.extras =
            merged(evaluation.extras, screening::figures(&data, &evaluation.runs, &plan));
    }
    let name = args.data.file_name().unwrap_or_default().display();
    args.report.finish(&format!("Cross-validation of {name}"), task, &evaluation, seed)
}
