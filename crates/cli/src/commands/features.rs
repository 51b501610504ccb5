//! `phonara features`.

use std::path::PathBuf;

use clap::ValueEnum;
use phonara::features::Analysis;
use phonara::features::voice::{PitchRange, VoiceMeasures};
use phonara::io::{AudioStream, Reader, numpy};
use phonara::prelude::*;
use phonara::tasks::{InputKind, Task};
use phonara::{Error, Row};
use serde_json::json;

use crate::data::Data;
use crate::failure::Failure;
use crate::output::{Output, check_destination, text_cell};
use crate::picture;
use crate::progress::Bar;

#[derive(clap::Args)]
pub struct Args {
    kind: FeatureKind,
    /// One recording; for `segments` and `voice`, also a manifest or folder
    input: PathBuf,
    /// The file to write: NPY for frames, NPZ for segments, CSV for voice; or a picture, .svg or .png
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Whose defaults `mfcc` and `fbank` follow [default: kaldi]
    #[arg(long)]
    preset: Option<Preset>,
    /// Use this phone model's front end for `segments`, instead of fitting a new projection
    #[arg(long, value_name = "MODEL")]
    from: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum FeatureKind {
    /// Mel-frequency cepstra of each frame
    Mfcc,
    /// Log-mel bands of each frame
    Fbank,
    /// Linear predictor coefficients of each frame, of order 12
    Lpc,
    /// Perceptual linear prediction cepstra of each frame
    Plp,
    /// One vector for each labelled segment
    Segments,
    /// Pitch, jitter, shimmer and noise of each whole recording
    Voice,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Preset {
    Kaldi,
    Librosa,
}

pub fn run(args: &Args, reader: &Reader) -> Result<Output, Failure> {
    if args.preset.is_some() && !matches!(args.kind, FeatureKind::Mfcc | FeatureKind::Fbank) {
        return Err(Failure::usage("--preset applies to mfcc and fbank only"));
    }
    if args.from.is_some() && args.kind != FeatureKind::Segments {
        return Err(Failure::usage("--from applies to segments only"));
    }
    check_destination(
        &args.output,
        args.from.as_deref().into_iter().chain([args.input.as_path()]),
    )?;
    let _bar = Bar::new("features");
    let (rows, columns) = match args.kind {
        FeatureKind::Segments => segments(args, reader)?,
        FeatureKind::Voice => voice(args, reader)?,
        _ => frames(args, reader)?,
    };
    Ok(Output::fields(json!({ "rows": rows, "columns": columns })))
}

fn frames(args: &Args, reader: &Reader) -> Result<(usize, usize), Failure> {
    let (rate, librosa) =
        (AudioStream::open(&args.input)?.sample_rate(), args.preset == Some(Preset::Librosa));
    let analysis = match args.kind {
        FeatureKind::Mfcc => {
            Analysis::Mfcc(if librosa { Mfcc::librosa(rate) } else { Mfcc::kaldi(rate) })
        }
        FeatureKind::Lpc => Analysis::Lpc(Lpc::new(rate, 12)),
        FeatureKind::Plp => Analysis::Plp(Plp::new(rate)),
        _ => Analysis::LogMel(if librosa { LogMel::librosa(rate) } else { LogMel::kaldi(rate) }),
    };
    // A preset only fails to plan because of the file's rate, which is no fault of usage.
    let extractor = analysis.plan().map_err(|error| Error::data(error).in_file(&args.input))?;
    if picture::is_wanted(&args.output) {
        let clip = reader.clip(&args.input)?;
        let frames =
            extractor.extract(&clip.samples).map_err(|error| error.in_file(&args.input))?;
        args.draw(&frames, ("seconds", clip.duration()))?;
        return Ok(frames.shape());
    }
    Ok(numpy::write_npy(&args.output, |write| {
        extractor.extract_long(|take| reader.for_each_block(&args.input, take), write)
    })?)
}

fn segments(args: &Args, reader: &Reader) -> Result<(usize, usize), Failure> {
    let classifier = args.from.as_ref().map(phonara::load).transpose()?;
    let data = match &classifier {
        Some(classifier) if classifier.model().task() != Task::Phones => {
            return Err(Failure::usage("--from needs a phone model"));
        }
        Some(classifier) => Data::read_for(classifier, &args.input, reader)?,
        None => Data::read(Task::Phones, &args.input, reader)?,
    };
    check_destination(&args.output, data.files())?;
    let compute = || match &classifier {
        Some(classifier) => {
            Ok(Row::unwrap(classifier.model().front_end(data.input.clone())?)?.to_matrix())
        }
        None => {
            let clips = Clip::unwrap(data.input.clone())?;
            let (_, frames) =
                phones::PhoneFrames::default().fit_transform(&clips, data.labels()?)?;
            Ok(SegmentPooling::default().transform(&frames)?.to_matrix())
        }
    };
    let x = compute().map_err(|error| data.blame(error))?;
    if !args.draw(&x, ("segments", x.nrows() as f64))? {
        numpy::write_npz(&args.output, &x, data.labels()?, data.speakers.as_deref())?;
    }
    Ok(x.shape())
}

/// A measure that cannot be taken is an empty cell.
fn voice(args: &Args, reader: &Reader) -> Result<(usize, usize), Failure> {
    let data = Data::read(Task::Voice, &args.input, reader)?;
    check_destination(&args.output, data.files())?;
    let measures = Clip::unwrap(data.input.clone())?.map_signals(|_, signal, rate| {
        Ok(VoiceMeasures::of(&Clip::new(signal.to_vec(), rate), PitchRange::default())?.named())
    })?;
    let names = VoiceMeasures::default().named().map(|(name, _)| name);
    let values = Matrix::from_fn(measures.len(), names.len(), |i, j| {
        measures[i][j].1.unwrap_or(f64::NAN) as f32
    });
    if args.draw(&values, ("recordings", values.nrows() as f64))? {
        return Ok(values.shape());
    }
    let folder = if args.input.is_dir() { Some(args.input.as_path()) } else { args.input.parent() };
    let known = [("label", &data.labels), ("speaker", &data.speakers)]
        .map(|(name, column)| Some((name, column.as_ref()?)));
    phonara::files::replace(&args.output, |file| {
        let mut writer = csv::Writer::from_writer(file);
        writer
            .serialize((
                "path",
                known.iter().flatten().map(|column| column.0).collect::<Vec<_>>(),
                names,
            ))
            .map_err(Error::data)?;
        for (row, (place, measures)) in data.places.iter().zip(&measures).enumerate() {
            let path = folder
                .and_then(|folder| place.path.strip_prefix(folder).ok())
                .unwrap_or(&place.path);
            let texts: Vec<String> = known
                .iter()
                .flatten()
                .map(|column| text_cell(&column.1[row]).into_owned())
                .collect();
            writer
                .serialize((
                    text_cell(&path.to_string_lossy()).into_owned(),
                    texts,
                    measures.map(|(_, value)| value),
                ))
                .map_err(Error::data)?;
        }
        Ok(writer.flush()?)
    })?;
    Ok(values.shape())
}

impl Args {
    /// Draws the features if the output is named like a picture, and says whether it is.
    fn draw(&self, values: &Matrix<f32>, across: (&str, f64)) -> phonara::Result<bool> {
        let wanted = picture::is_wanted(&self.output);
        if wanted {
            let title = self.input.file_name().unwrap_or_default().to_string_lossy();
            picture::write(&self.output, values, self.kind == FeatureKind::Fbank, &title, across)?;
        }
        Ok(wanted)
    }
}
