//! `phonara features`.

use std::path::PathBuf;

use clap::ValueEnum;
use phonara::features::Analysis;
use phonara::io::{Reader, numpy};
use phonara::prelude::*;
use phonara::tasks::{InputKind, Task};
use phonara::{Error, Recording, Row};
use serde_json::json;

use crate::data::Data;
use crate::failure::Failure;
use crate::output::{Output, check_destination};
use crate::progress::Bar;

#[derive(clap::Args)]
pub struct Args {
    kind: FeatureKind,
    /// One recording; for `segments`, also a manifest or folder
    input: PathBuf,
    /// The file to write: NPY for frames, NPZ for segments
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
        _ => frames(args, reader)?,
    };
    Ok(Output::fields(json!({ "rows": rows, "columns": columns })))
}

fn frames(args: &Args, reader: &Reader) -> Result<(usize, usize), Failure> {
    let clip = reader.clip(&args.input)?;
    let (rate, librosa) = (clip.sample_rate, args.preset == Some(Preset::Librosa));
    let analysis = match args.kind {
        FeatureKind::Mfcc => {
            Analysis::Mfcc(if librosa { Mfcc::librosa(rate) } else { Mfcc::kaldi(rate) })
        }
        FeatureKind::Lpc => Analysis::Lpc(Lpc::new(rate, 12)),
        FeatureKind::Plp => Analysis::Plp(Plp::new(rate)),
        _ => Analysis::LogMel(if librosa { LogMel::librosa(rate) } else { LogMel::kaldi(rate) }),
    };
    // A preset only fails to plan because of the file's rate, which is no fault of usage.
    let frames =
        clip.validate().and_then(|()| analysis.plan().map_err(Error::data)?.extract(&clip.samples));
    let frames = frames.map_err(|error| error.in_file(&args.input))?;
    numpy::write_npy(&args.output, &frames)?;
    Ok(frames.shape())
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
    numpy::write_npz(&args.output, &x, data.labels()?, data.speakers.as_deref())?;
    Ok(x.shape())
}
