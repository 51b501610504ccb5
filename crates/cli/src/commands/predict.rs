//! `phonara predict`.

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::PathBuf;

use phonara::Workspace;
use phonara::io::{Place, Reader};
use serde::Serialize;

use crate::data::Data;
use crate::failure::Failure;
use crate::output::{Output, text_cell};
use crate::progress::Bar;

#[derive(clap::Args)]
pub struct Args {
    /// A model file
    model: PathBuf,
    /// Recordings, manifests or folders; tables for a table model
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
}

/// The results for all inputs, one sample after another.
struct Results {
    classes: Vec<String>,
    probabilities: Vec<f64>,
    /// Empty for tables.
    places: Vec<Place>,
}

#[derive(Serialize)]
struct Prediction<'a> {
    #[serde(flatten)]
    place: Option<Located<'a>>,
    label: &'a str,
    probabilities: &'a [f64],
}

#[derive(Serialize)]
struct Located<'a> {
    path: Cow<'a, str>,
    start: f64,
    end: f64,
}

pub fn run(args: &Args, reader: &Reader) -> Result<Output, Failure> {
    let classifier = phonara::load(&args.model)?;
    let mut results = Results {
        classes: classifier.classes().to_vec(),
        probabilities: Vec::new(),
        places: Vec::new(),
    };
    let _bar = Bar::new("scoring");
    for path in &args.inputs {
        let data = Data::read_for(&classifier, path, reader)?;
        let filled = results.probabilities.len();
        results.probabilities.resize(filled + data.len() * results.classes.len(), 0.0);
        classifier
            .predict_proba_into(
                &data.input,
                &mut results.probabilities[filled..],
                &mut Workspace::threaded(),
            )
            .map_err(|error| data.blame(error))?;
        results.places.extend(data.places);
    }
    Ok(Output::custom(
        move |out, json| if json { results.write_json(out) } else { results.write_csv(out) },
    ))
}

impl Results {
    fn predictions(&self) -> impl Iterator<Item = Prediction<'_>> {
        self.probabilities.chunks_exact(self.classes.len()).enumerate().map(
            |(sample, probabilities)| Prediction {
                place: self.places.get(sample).map(|place| Located {
                    path: place.path.to_string_lossy(),
                    start: place.span.start,
                    end: place.span.end,
                }),
                label: &self.classes[phonara::argmax(probabilities)],
                probabilities,
            },
        )
    }

    fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        #[derive(Serialize)]
        struct Object<'a> {
            classes: &'a [String],
            predictions: Vec<Prediction<'a>>,
        }
        serde_json::to_writer(
            &mut *out,
            &Object { classes: &self.classes, predictions: self.predictions().collect() },
        )?;
        writeln!(out)
    }

    fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut writer = csv::Writer::from_writer(out);
        // The CSV writer's own error would hide a closed pipe.
        let unwrapped = |error: csv::Error| match error.into_kind() {
            csv::ErrorKind::Io(cause) => cause,
            other => io::Error::other(format!("{other:?}")),
        };
        let leading = if self.places.is_empty() {
            &["label"][..]
        } else {
            &["path", "start", "end", "label"]
        };
        let columns = self.classes.iter().map(|class| format!("p({class})"));
        writer
            .write_record(leading.iter().map(ToString::to_string).chain(columns))
            .map_err(unwrapped)?;
        for Prediction { place, label, probabilities } in self.predictions() {
            let place: Vec<_> = place
                .iter()
                .map(|place| (text_cell(&place.path), place.start, place.end))
                .collect();
            let rounded: Vec<f32> = probabilities.iter().map(|&p| p as f32).collect();
            writer.serialize((place, text_cell(label), rounded)).map_err(unwrapped)?;
        }
        writer.flush()
    }
}
