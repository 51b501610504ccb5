//! `phonara predict`.

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::PathBuf;

use phonara::io::{Place, Reader};
use phonara::prelude::{Clip, Decision, Workspace};
use phonara::tasks::{AnyClassifier, InputKind};
use serde::{Serialize, Serializer};

use crate::data::Data;
use crate::failure::Failure;
use crate::model_choice::ModelChoice;
use crate::output::{Out, Output, text_cell};
use crate::progress::Bar;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    model: ModelChoice,
    /// Recordings, manifests or folders; tables for a table model
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// Also write the labels for Praat: a folder, or a .TextGrid file for one recording
    #[arg(long, value_name = "PATH")]
    textgrid: Option<PathBuf>,
}

/// The results for all inputs, one sample after another.
struct Results {
    classes: Vec<String>,
    probabilities: Vec<f64>,
    /// Empty for tables.
    places: Vec<Place>,
    /// Empty unless the model is one of speakers.
    decisions: Vec<&'static str>,
}

#[derive(Serialize)]
struct Prediction<'a> {
    #[serde(flatten)]
    place: Option<Located<'a>>,
    label: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    decision: Option<&'a str>,
    probabilities: &'a [f64],
}

#[derive(Serialize)]
struct Located<'a> {
    path: Cow<'a, str>,
    start: f64,
    end: f64,
}

pub fn run(args: &Args, reader: &Reader) -> Result<Output, Failure> {
    let classifier = args.model.load(reader)?;
    let mut results = Results {
        classes: classifier.classes().to_vec(),
        probabilities: Vec::new(),
        places: Vec::new(),
        decisions: Vec::new(),
    };
    if args.textgrid.is_some() && classifier.model().sample_rate().is_none() {
        return Err(Failure::usage("--textgrid applies to models of audio only"));
    }
    let _bar = Bar::new("scoring");
    let (mut read, mut all) = (vec![args.model.model.clone()], Vec::new());
    for path in &args.inputs {
        all.push(Data::read_for(&classifier, path, reader)?);
    }
    for data in all {
        read.extend(data.files().map(PathBuf::from));
        results.score(&classifier, &data).map_err(|error| data.blame(error))?;
        results.places.extend(data.places);
    }
    if let Some(destination) = &args.textgrid {
        let labels = results.predictions().map(|prediction| {
            prediction.decision.filter(|&decision| decision != "known").unwrap_or(prediction.label)
        });
        crate::textgrids::write(
            destination,
            &results.places.iter().zip(labels).collect::<Vec<_>>(),
            &read,
        )?;
    }
    Ok(Output::custom(
        move |out, json| if json { results.write_json(out) } else { results.write_csv(out) },
    ))
}

impl Results {
    fn score(&mut self, classifier: &AnyClassifier, data: &Data) -> phonara::Result<()> {
        let Some(model) = classifier.model().speakers() else {
            let filled = self.probabilities.len();
            self.probabilities.resize(filled + data.len() * self.classes.len(), 0.0);
            return classifier.predict_proba_into(
                &data.input,
                &mut self.probabilities[filled..],
                &mut Workspace::threaded(),
            );
        };
        if self.classes.len() != phonara::Model::class_count(model) {
            return Err(phonara::Error::model("its names do not match its speakers"));
        }
        for assessment in model.assess_all(&Clip::unwrap(data.input.clone())?)? {
            self.probabilities.extend(assessment.log_probabilities.iter().map(|log| log.exp()));
            self.decisions.push(match assessment.decision {
                Decision::Known(_) => "known",
                Decision::Unknown => "unknown",
                Decision::TooLittleSpeech => "too-little-speech",
            });
        }
        Ok(())
    }

    fn predictions(&self) -> impl Iterator<Item = Prediction<'_>> {
        self.probabilities.chunks_exact(self.classes.len()).enumerate().map(
            |(sample, probabilities)| Prediction {
                place: self.places.get(sample).map(|place| Located {
                    path: place.path.to_string_lossy(),
                    start: place.span.start,
                    end: place.span.end,
                }),
                label: &self.classes[phonara::argmax(probabilities)],
                decision: self.decisions.get(sample).copied(),
                probabilities,
            },
        )
    }

    fn write_json(&self, out: &mut Out) -> io::Result<()> {
        out.write_all(b"{\"classes\":")?;
        serde_json::to_writer(&mut *out, &self.classes)?;
        out.write_all(b",\"predictions\":")?;
        serde_json::Serializer::new(&mut *out).collect_seq(self.predictions())?;
        writeln!(out, "}}")
    }

    fn write_csv(&self, out: &mut Out) -> io::Result<()> {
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
            .write_record(
                leading
                    .iter()
                    .chain(self.decisions.first().map(|_| &"decision"))
                    .map(ToString::to_string)
                    .chain(columns),
            )
            .map_err(unwrapped)?;
        let mut rounded = Vec::new();
        for Prediction { place, label, decision, probabilities } in self.predictions() {
            let place =
                place.as_ref().map(|place| (text_cell(&place.path), place.start, place.end));
            rounded.clear();
            rounded.extend(probabilities.iter().map(|&p| p as f32));
            writer
                .serialize((place.as_slice(), text_cell(label), decision.as_slice(), &rounded))
                .map_err(unwrapped)?;
        }
        writer.flush()
    }
}
