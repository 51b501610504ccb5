//! The HTML report: one page without scripts or links. maud escapes all text.

mod charts;

use std::io::Write;
use std::path::{Path, PathBuf};

use maud::{DOCTYPE, Markup, PreEscaped, html};
use phonara::eval::Predictions;
use phonara::tasks::Task;
use serde_json::Value;

use crate::evaluation::{self, Evaluation};
use crate::failure::Failure;
use crate::output::{Output, check_destination, readable};

const HEADLINES: [(&str, &str); 9] = [
    ("accuracy", "Accuracy"),
    ("balanced_accuracy", "Balanced accuracy"),
    ("auc", "AUC"),
    ("eer", "Equal error rate"),
    ("min_dcf", "minDCF"),
    ("log_loss", "Log-loss"),
    ("calibration_error", "Calibration error"),
    ("majority_accuracy", "Accuracy of the commonest class"),
    ("age_sex_balanced_accuracy", "Balanced accuracy of age and sex alone"),
];

#[derive(clap::Args)]
pub struct Destination {
    /// Also write the results as a page with charts
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
}

impl Destination {
    pub fn check<'a>(&self, inputs: impl IntoIterator<Item = &'a Path>) -> Result<(), Failure> {
        self.report.as_ref().map_or(Ok(()), |path| check_destination(path, inputs))
    }

    /// Writes the page if one was asked for, and returns what the command prints.
    pub fn finish(
        &self,
        title: &str,
        task: Task,
        evaluation: &Evaluation,
        seed: u64,
    ) -> Result<Output, Failure> {
        let details = evaluation.details(seed)?;
        if let Some(path) = &self.report {
            let page = page(title, task, evaluation, &evaluation.pooled()?, &details).into_string();
            phonara::files::replace(path, |file| Ok(file.write_all(page.as_bytes())?))?;
        }
        let text = evaluation::text(&details);
        Ok(Output::new(details, text))
    }
}

fn percent(rate: f64) -> String {
    format!("{:.1}%", 100.0 * rate)
}

fn page(
    title: &str,
    task: Task,
    evaluation: &Evaluation,
    pooled: &Predictions,
    details: &Value,
) -> Markup {
    let (classes, unit) =
        (&evaluation.classes, if evaluation.groups.is_empty() { "samples" } else { "speakers" });
    html! {
        (DOCTYPE)
        html lang="en" {
            head { meta charset="utf-8"; meta name="viewport" content="width=device-width"; title { (title) } style { (PreEscaped(include_str!("style.css"))) } }
            body {
                h1 { (title) }
                p.quiet {
                    (details["samples"]) " samples, " (classes.len()) " classes"
                    @if !evaluation.groups.is_empty() { ", " (evaluation.groups.len()) " speakers" }
                    @if details["folds"].is_number() { "; " (details["folds"]) " folds, " (details["repeats"]) " times" }
                    ". Ranges are 95% intervals from resampling " (unit) "."
                }
                @if details["speakers_in_training"].as_u64() > Some(0) {
                    p.warning { (details["speakers_in_training"]) " of the test speakers were also in training, so these figures flatter the model." }
                }
                @if task == Task::Voice { p.warning { "These are research figures. They are not a diagnosis." } }
                (headlines(details))
                div.grid {
                    section.wide[classes.len() > 16] { h2 { "Confusions" } (charts::heat_map(classes, pooled)) }
                    section { h2 { "Commonest confusions" } (commonest(classes, pooled, evaluation.runs.len())) }
                    section { h2 { "Reliability" } (charts::reliability(&pooled.reliability())) }
                    @if let Some(trials) = evaluation.trials() { section { h2 { "Verification (DET curve)" } (charts::det(&trials)) } }
                    @if let Some(trials) = pooled.trials() { section { h2 { "Detecting “" (classes[1]) "” (ROC curve)" } (charts::roc(&trials)) } }
                    @if let Some(bands) = details["age_bands"].as_array() { section { h2 { "Within age bands" } (age_bands(bands)) } }
                    section { h2 { "Classes" } (per_class(classes, pooled, evaluation.runs.len())) }
                    @if !evaluation.groups.is_empty() { section { h2 { "Speakers, worst first" } (per_speaker(evaluation, pooled)) } }
                }
            }
        }
    }
}

fn headlines(details: &Value) -> Markup {
    html! { div.cards {
        @for (key, name) in HEADLINES.into_iter().filter(|(key, _)| details[key].is_number()) {
            div.card {
                strong { (readable(key, &details[key])) }
                span { (name) }
                @if let Some(ends) = details["intervals"].get(key) { span.quiet { (readable(key, &ends[0])) " – " (readable(key, &ends[1])) } }
            }
        }
    } }
}

/// A table whose first `names` columns are text. Its last column is a rate, drawn as a bar too.
fn table(
    headings: &[&str],
    names: usize,
    rows: impl IntoIterator<Item = (Vec<String>, f64)>,
) -> Markup {
    let rows: Vec<_> = rows.into_iter().collect();
    html! { @if rows.len() > 15 { p.quiet { (rows.len()) " rows; scroll for more." } } div.scroll { table {
        thead { tr { @for (column, heading) in headings.iter().enumerate() { th.name[column < names] { (heading) } } th {} } }
        @for (cells, rate) in rows {
            tr {
                @for (column, cell) in cells.iter().enumerate() { td.name[column < names] { (cell) } }
                td { (percent(rate)) }
                td.bar { div style=(format!("width:{}", percent(rate))) {} }
            }
        }
    } } }
}

fn count(weight: f64, runs: usize) -> String {
    ((10.0 * weight / runs as f64).round() / 10.0).to_string()
}

fn commonest(classes: &[String], pooled: &Predictions, runs: usize) -> Markup {
    let (supports, mut errors) = (
        pooled.per_class(),
        pooled
            .confusions()
            .into_iter()
            .filter(|((truth, predicted), _)| truth != predicted)
            .collect::<Vec<_>>(),
    );
    errors.sort_by(|a, b| b.1.total_cmp(&a.1));
    let row = |&((truth, predicted), weight): &((usize, usize), f64)| {
        (
            vec![classes[truth].clone(), classes[predicted].clone(), count(weight, runs)],
            weight / supports[truth].support,
        )
    };
    if errors.is_empty() {
        html! { p.quiet { "There are none." } }
    } else {
        table(&["True", "Predicted", "Samples", "Of the class"], 2, errors.iter().take(14).map(row))
    }
}

fn per_class(classes: &[String], pooled: &Predictions, runs: usize) -> Markup {
    let rows = classes.iter().zip(pooled.per_class()).map(|(label, class)| {
        (
            vec![
                label.clone(),
                count(class.support, runs),
                percent(class.precision),
                percent(class.recall),
            ],
            class.f1,
        )
    });
    table(&["Class", "Samples", "Precision", "Recall", "F1"], 1, rows)
}

fn per_speaker(evaluation: &Evaluation, pooled: &Predictions) -> Markup {
    let mut speakers: Vec<_> =
        evaluation.groups.iter().zip(pooled.by_group().iter().map(Predictions::metrics)).collect();
    speakers.sort_by(|a, b| {
        a.1.accuracy.total_cmp(&b.1.accuracy).then(b.1.log_loss.total_cmp(&a.1.log_loss))
    });
    let rows = speakers.into_iter().map(|(name, figures)| {
        (
            vec![
                name.clone(),
                count(figures.samples as f64, evaluation.runs.len()),
                format!("{:.2}", figures.log_loss),
            ],
            figures.accuracy,
        )
    });
    table(&["Speaker", "Samples", "Log-loss", "Accuracy"], 1, rows)
}

fn age_bands(bands: &[Value]) -> Markup {
    let row = |band: &Value| {
        (
            vec![
                readable("", &band["ages"]),
                readable("", &band["samples"]),
                percent(band["accuracy"].as_f64().unwrap_or_default()),
            ],
            band["balanced_accuracy"].as_f64().unwrap_or_default(),
        )
    };
    table(&["Age", "Samples", "Accuracy", "Balanced"], 1, bands.iter().map(row))
}
