//! `phonara compare`.

use std::fmt::Write;
use std::path::PathBuf;

use phonara::io::Reader;
use phonara::tasks::Input;
use serde_json::{Value, json};

use crate::commands::train;
use crate::data::Data;
use crate::evaluation::Evaluation;
use crate::failure::Failure;
use crate::output::{Output, merged, readable};
use crate::recipe::{Recipe, Shared, TaskName};

/// The rows of the KLR paper's table, its HMM, and two more.
const PHONES: &[(&str, &str)] = &[
    ("SVM (RBF)", "--model svm"),
    ("KLR one-versus-one (RBF)", "--model klr --scheme ovo --landmarks 1000"),
    ("KLR (RBF)", "--model klr --landmarks 1000 --selection kmeans"),
    ("SVM (linear)", "--model svm --kernel linear --cost 0.02"),
    ("LR one-versus-one", "--model lr --scheme ovo"),
    ("LR", "--model lr"),
    ("1-NN", "--model knn --neighbors 1"),
    ("LDA", "--model lda"),
    ("HMM", "--model hmm"),
    ("MLP", "--model mlp --hidden 512,512"),
    ("default", ""),
];
const SPEAKERS: &[(&str, &str)] = &[
    ("GMM", "--model gmm"),
    ("GMM-UBM", "--model ubm"),
    ("MLP", "--model mlp"),
    ("hybrid (default)", ""),
];
const FEATURES: &[(&str, &str)] = &[
    ("SVM (RBF)", "--model svm"),
    ("KLR", "--model klr"),
    ("LR", "--model lr"),
    ("5-NN", "--model knn"),
    ("LDA", "--model lda"),
    ("GMM", "--model gmm"),
    ("MLP", "--model mlp"),
];

#[derive(clap::Args)]
pub struct Args {
    task: TaskName,
    /// The training data
    train: PathBuf,
    /// The test data
    test: PathBuf,
    #[command(flatten)]
    shared: Shared,
}

pub fn run(args: &Args, reader: &Reader) -> Result<Output, Failure> {
    let training = args.shared.read(args.task, &args.train, reader)?;
    let lineup = match (args.task, &training.input) {
        (TaskName::Phones, _) => PHONES.to_vec(),
        (TaskName::Speakers, _) => SPEAKERS.to_vec(),
        (_, Input::Sequences(_)) => [FEATURES, &[("HMM", "--model hmm")]].concat(),
        _ => FEATURES.to_vec(),
    };
    // A test set that cannot be read should not wait for the first long fit.
    if args.task != TaskName::Table {
        Data::read_part(args.task.into(), &args.test, reader)?.labels()?;
    }
    let mut models = Vec::new();
    for (name, options) in lineup {
        let recipe = Recipe::with_options(options, &args.shared);
        let classifier = train::fit(&recipe.estimator(args.task, reader)?, &recipe, &training)?;
        let test = Data::read_for(&classifier, &args.test, reader)?;
        let figures =
            Evaluation::of_model(&classifier, &test).map_err(|error| test.blame(error))?.figures();
        let (fit_seconds, bytes) =
            (classifier.report().fit_seconds, classifier.to_model_file()?.to_bytes()?.len());
        models.push(merged(json!({ "name": name, "options": options, "fit_seconds": fit_seconds, "model_bytes": bytes }), figures));
    }
    let text = table(&models);
    Ok(Output::new(json!({ "models": models }), text))
}

fn table(models: &[Value]) -> String {
    let columns = [
        ("accuracy", "accuracy"),
        ("top10_accuracy", "10-best"),
        ("log_loss", "log-loss"),
        ("eer", "EER"),
        ("auc", "AUC"),
        ("fit_seconds", "fit (s)"),
        ("predict_seconds", "predict (s)"),
    ];
    let columns: Vec<_> =
        columns.into_iter().filter(|(key, _)| !models[0][key].is_null()).collect();
    let mut text = format!("{:<26}", "model");
    columns.iter().for_each(|(_, heading)| _ = write!(text, "{heading:>13}"));
    text.push_str("         size\n");
    for model in models {
        let _ = write!(text, "{:<26}", model["name"].as_str().unwrap_or_default());
        columns.iter().for_each(|(key, _)| _ = write!(text, "{:>13}", readable(key, &model[key])));
        let _ = writeln!(
            text,
            "{:>13}",
            bytesize::ByteSize(model["model_bytes"].as_u64().unwrap_or(0))
                .display()
                .si()
                .to_string()
        );
    }
    text
}
