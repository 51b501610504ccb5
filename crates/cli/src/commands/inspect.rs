//! `phonara inspect`.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::{Path, PathBuf};

use phonara::io::{AudioInfo, AudioStream, Reader, Segment, Tier};
use phonara::{ModelFile, Result};
use serde_json::{Value, json};

use crate::commands::train::summary;
use crate::failure::Failure;
use crate::output::{Output, field_lines, merged, printable};

#[derive(clap::Args)]
pub struct Args {
    /// An audio file, a label file, a manifest, a folder or a model
    file: PathBuf,
}

pub fn run(Args { file }: &Args, reader: &Reader) -> Result<Output, Failure> {
    Ok(if reader.is_label_file(file) {
        labels(&reader.tiers(file)?)
    } else if Reader::is_corpus(file) {
        corpus(file, reader)?
    } else if ModelFile::recognizes(file) {
        model(file)?
    } else {
        audio(file)?
    })
}

fn audio(path: &Path) -> Result<Output> {
    let stream = AudioStream::open(path)?;
    let (sample_rate, mut channels, mut energy) = (stream.sample_rate(), 0, 0.0);
    let frames = stream.for_each(|block| {
        channels = block.len();
        energy += block[0].iter().map(|&sample| f64::from(sample).powi(2)).sum::<f64>();
        Ok(())
    })?;
    let rms = (energy / frames as f64).sqrt();
    let seconds = AudioInfo { sample_rate, frames }.duration();
    Ok(Output::fields(
        json!({ "sample_rate": sample_rate, "channels": channels, "frames": frames, "seconds": seconds, "rms": rms }),
    ))
}

fn labels(tiers: &[Tier]) -> Output {
    let mut text = String::new();
    for Tier { name, segments } in tiers {
        let _ = writeln!(text, "tier {}: {} segments", printable(name), segments.len());
        for Segment { span, label } in segments {
            let _ = writeln!(text, "{:10.4} {:10.4}  {}", span.start, span.end, printable(label));
        }
    }
    let segment = |Segment { span, label }: &Segment| json!({ "start": span.start, "end": span.end, "label": label });
    let tier = |tier: &Tier| json!({ "name": tier.name, "segments": tier.segments.iter().map(segment).collect::<Value>() });
    Output::new(json!({ "tiers": tiers.iter().map(tier).collect::<Value>() }), text)
}

fn corpus(path: &Path, reader: &Reader) -> Result<Output> {
    let dataset = reader.corpus(path)?.utterances()?;
    let mut counts = BTreeMap::<&String, usize>::new();
    dataset.labels.iter().flatten().for_each(|label| *counts.entry(label).or_default() += 1);
    Ok(Output::fields(json!({
        "recordings": dataset.places.len(),
        "seconds": dataset.places.iter().map(|place| place.span.duration()).sum::<f64>(),
        "sample_rates": dataset.places.iter().map(|place| place.audio.sample_rate).collect::<BTreeSet<_>>(),
        "speakers": dataset.speakers.as_ref().map(|speakers| speakers.iter().collect::<BTreeSet<_>>().len()),
        "classes": counts.keys().collect::<Vec<_>>(),
        "class_recordings": counts.values().collect::<Vec<_>>(),
    })))
}

fn model(path: &Path) -> Result<Output> {
    let classifier = phonara::load(path)?;
    let model = classifier.model();
    let facts = json!({
        "task": format!("{:?}", model.task()).to_lowercase(),
        "sample_rate": model.sample_rate(),
        "columns": classifier.note::<Value>(crate::data::COLUMNS),
        "parameters": model.part().parameter_count(),
    });
    let facts = merged(facts, summary(&classifier));
    let text = field_lines(&facts);
    Ok(Output::new(merged(facts, json!({ "pipeline": model.part() })), text))
}
