//! What a voice result must be read against: age and sex predict a diagnosis too.

use phonara::eval::{CrossValidation, Metrics, Predictions};
use phonara::prelude::*;
use phonara::tasks::voice::EqualSubjects;
use serde_json::{Value, json};

use crate::data::Data;
use crate::output::{readable, warn};

const AGE_BANDS: [(&str, f64, f64); 3] =
    [("under 35", 0.0, 35.0), ("35 to 49", 35.0, 50.0), ("50 and over", 50.0, f64::INFINITY)];

/// A baseline from age and sex alone under `plan`, and the results of `runs` within age bands.
pub fn figures(data: &Data, runs: &[Predictions], plan: &CrossValidation) -> Value {
    let ages: Vec<Option<f64>> = data.places.iter().map(|place| place.age).collect();
    if ages.iter().all(Option::is_none) {
        return json!({});
    }
    let band = |&(name, from, to): &(&str, f64, f64)| {
        let within: Vec<_> = runs
            .iter()
            .filter_map(|run| {
                run.filter(|sample| ages[sample].is_some_and(|age| (from..to).contains(&age)))
            })
            .collect();
        let Metrics { samples, accuracy, balanced_accuracy, auc, .. } = Metrics::mean(&within)?;
        Some(
            json!({ "ages": name, "samples": samples, "accuracy": accuracy, "balanced_accuracy": balanced_accuracy, "auc": auc }),
        )
    };
    let baseline = baseline(data, &ages, plan)
        .inspect_err(|error| warn(format!("there is no baseline from age and sex: {error}")))
        .ok()
        .flatten();
    json!({
        "age_sex_balanced_accuracy": baseline.as_ref().map(|metrics| metrics.balanced_accuracy),
        "age_sex_auc": baseline.and_then(|metrics| metrics.auc),
        "age_bands": AGE_BANDS.iter().filter_map(band).collect::<Value>(),
    })
}

fn baseline(
    data: &Data,
    ages: &[Option<f64>],
    plan: &CrossValidation,
) -> phonara::Result<Option<Metrics>> {
    let mean_age = ages.iter().flatten().sum::<f64>() / ages.iter().flatten().count() as f64;
    let (sexes, y) = phonara::Targets::of_labels(
        &data
            .places
            .iter()
            .map(|place| place.sex.as_deref().map(str::to_lowercase))
            .collect::<Vec<_>>(),
    );
    let x = DMatrix::from_fn(ages.len(), 1 + sexes.len(), |i, j| {
        if j == 0 { ages[i].unwrap_or(mean_age) } else { f64::from(y.classes[i] + 1 == j) }
    });
    let regression = EqualSubjects(LogisticRegression::new().class_weights(ClassWeights::Balanced));
    let options =
        data.speakers.iter().fold(FitOptions::new(), |options, speakers| options.groups(speakers));
    let runs = plan.run(&regression, &x, data.labels()?, &options)?;
    Ok(Metrics::mean(&runs.into_iter().map(Predictions::with_equal_groups).collect::<Vec<_>>()))
}

pub fn band_line(band: &Value) -> String {
    let [ages, samples, balanced] =
        ["ages", "samples", "balanced_accuracy"].map(|key| readable(key, &band[key]));
    format!("aged {ages:<21} {balanced} balanced accuracy, {samples} samples\n")
}
