//! The results of `evaluate`, `cross-validate` and `compare`.

use std::collections::BTreeSet;
use std::time::Instant;

use phonara::eval::{Metrics, Predictions, Trials};
use phonara::prelude::*;
use phonara::tasks::speakers::Verdict;
use phonara::tasks::{AnyModel, Input, InputKind, Task};
use phonara::{Error, Result};
use serde_json::{Value, json};

use crate::data::Data;
use crate::output::{field_lines, merged};

/// A model's answers for some samples.
pub struct Scores {
    pub log_probabilities: DMatrix<f64>,
    /// For speakers, each sample's verdict on each class.
    pub verdicts: Vec<Vec<Verdict>>,
    /// The time of the classifier, without the front end.
    pub seconds: f64,
}

impl Scores {
    pub fn of<L: Clone>(classifier: &Classifier<AnyModel, L>, input: Input<'_>) -> Result<Self> {
        let Some(model) = classifier.model().speakers() else {
            let (features, start) = (classifier.model().front_end(input)?, Instant::now());
            let log_probabilities = classifier
                .with_model(classifier.model().back_end())
                .predict_log_proba(&features)?;
            return Ok(Self {
                log_probabilities,
                verdicts: Vec::new(),
                seconds: start.elapsed().as_secs_f64(),
            });
        };
        let (speech, start) =
            (Clip::unwrap(input)?.map(|_, clip| model.listen(clip))?.concat(), Instant::now());
        let assessments = model.assess_many(&speech)?;
        let log_probabilities =
            DMatrix::from_fn(speech.len(), phonara::Model::class_count(model), |i, j| {
                assessments[i].log_probabilities[j]
            });
        let verdicts = assessments.into_iter().map(|assessment| assessment.verdicts).collect();
        Ok(Self { log_probabilities, verdicts, seconds: start.elapsed().as_secs_f64() })
    }

    /// Every verdict, and whether its claim is true.
    pub fn claims<L: PartialEq>(&self, classes: &[L], truth: &[L]) -> Vec<(Verdict, bool)> {
        let samples = self.verdicts.iter().zip(truth);
        samples
            .flat_map(|(verdicts, label)| {
                verdicts.iter().copied().zip(classes.iter().map(move |class| class == label))
            })
            .collect()
    }
}

pub struct Evaluation {
    pub classes: Vec<String>,
    /// One for each repeat, each over all samples.
    pub runs: Vec<Predictions>,
    /// For speakers, the claims of each repeat.
    pub claims: Vec<Vec<(Verdict, bool)>>,
    /// The names of the groups, sorted. Empty if none are known.
    pub groups: Vec<String>,
    /// Further figures.
    pub extras: Value,
}

impl Evaluation {
    pub fn new(
        task: Task,
        data: &Data,
        classes: Vec<String>,
        runs: Vec<Predictions>,
    ) -> Result<Self> {
        let speakers = if task == Task::Speakers { &data.labels } else { &data.speakers };
        let grouped = |run: Predictions| {
            let run = speakers.iter().try_fold(run, |run, speakers| run.with_groups(speakers))?;
            Ok(if task == Task::Voice { run.with_equal_groups() } else { run })
        };
        let groups =
            speakers.iter().flatten().collect::<BTreeSet<_>>().into_iter().cloned().collect();
        Ok(Self {
            classes,
            runs: runs.into_iter().map(grouped).collect::<Result<_>>()?,
            claims: Vec::new(),
            groups,
            extras: json!({}),
        })
    }

    /// Scores a trained model on test data.
    pub fn of_model(classifier: &Classifier<AnyModel, String>, data: &Data) -> Result<Self> {
        let (classes, labels) = (classifier.classes(), data.labels()?);
        let scores = Scores::of(classifier, data.input.clone())?;
        let run = Predictions::new(&scores.log_probabilities, classes, labels)?;
        let evaluation = Self::new(classifier.model().task(), data, classes.to_vec(), vec![run])?;
        Ok(Self {
            claims: vec![scores.claims(classes, labels)],
            extras: json!({ "predict_seconds": scores.seconds }),
            ..evaluation
        })
    }

    pub fn pooled(&self) -> Result<Predictions> {
        Predictions::pooled(&self.runs).ok_or_else(|| Error::data("there are no results"))
    }

    /// The speaker trials of all repeats.
    pub fn trials(&self) -> Option<Trials> {
        trials(&self.claims.concat())
    }

    /// The headline figures, averaged over the repeats.
    pub fn figures(&self) -> Value {
        merged(merged(json!(Metrics::mean(&self.runs)), self.detection()), self.extras.clone())
    }

    fn detection(&self) -> Value {
        let Some(runs) = self
            .claims
            .iter()
            .map(|claims| trials(claims))
            .collect::<Option<Vec<_>>>()
            .filter(|runs| !runs.is_empty())
        else {
            return json!({});
        };
        let mean =
            |figure: fn(&Trials) -> f64| runs.iter().map(figure).sum::<f64>() / runs.len() as f64;
        let wrong = |target: bool| {
            let claims = self.claims.iter().flatten().filter(|claim| claim.1 == target);
            claims.clone().filter(|claim| claim.0.accepted != target).count() as f64
                / claims.count() as f64
        };
        json!({ "eer": mean(Trials::eer), "min_dcf": mean(|run| run.min_dcf(0.01)), "cllr": mean(Trials::cllr), "false_accept": wrong(false), "miss": wrong(true) })
    }

    /// The figures with their 95% intervals, the majority baseline and the figures of each class.
    pub fn details(&self, seed: u64) -> Result<Value> {
        let pooled = self.pooled()?;
        let intervals = pooled.intervals(seed).map(|[low, high]| {
            let (low, high) = (json!(low), json!(high));
            let ends = low.as_object().into_iter().flatten().filter(|(key, _)| *key != "samples");
            ends.map(|(key, low)| (key.clone(), json!([low, high[key]])))
                .collect::<serde_json::Map<_, _>>()
        });
        let classes = pooled.per_class();
        let supports = || classes.iter().map(|class| class.support);
        let per_class: Value = self
            .classes
            .iter()
            .zip(&classes)
            .map(|(label, class)| merged(json!({ "label": label }), json!(class)))
            .collect();
        let confusion = |((truth, predicted), count): ((usize, usize), f64)| json!({ "label": self.classes[truth], "predicted": self.classes[predicted], "count": count });
        let more = json!({
            "majority_accuracy": supports().fold(0.0, f64::max) / supports().sum::<f64>(),
            "intervals": intervals,
            "per_class": per_class,
            "confusions": pooled.confusions().into_iter().map(confusion).collect::<Value>(),
        });
        Ok(merged(self.figures(), more))
    }
}

fn trials(claims: &[(Verdict, bool)]) -> Option<Trials> {
    Trials::new(claims.iter().map(|(verdict, target)| (verdict.score, *target))).ok()
}

/// The text form of [`Evaluation::details`]: one line for each figure, with its interval.
pub fn text(details: &Value) -> String {
    let mut text = String::new();
    for (key, value) in details.as_object().into_iter().flatten() {
        match (key.as_str(), details["intervals"].get(key)) {
            ("intervals" | "per_class" | "confusions", _) => {}
            ("age_bands", _) => value
                .as_array()
                .into_iter()
                .flatten()
                .for_each(|band| text += &crate::screening::band_line(band)),
            (_, Some(ends)) => {
                let [low, high] = [0, 1].map(|end| crate::output::readable(key, &ends[end]));
                text += &format!(
                    "{:<40}(95%: {low} to {high})\n",
                    field_lines(&json!({ key: value })).trim_end()
                );
            }
            _ => text += &field_lines(&json!({ key: value })),
        }
    }
    text
}
