//! `phonara verify`.

use std::path::PathBuf;

use phonara::io::Reader;
use phonara::prelude::*;
use serde_json::json;

use crate::data::warn_of_missing_band;
use crate::failure::Failure;
use crate::output::Output;

#[derive(clap::Args)]
pub struct Args {
    /// A speaker model
    model: PathBuf,
    /// The enrolled speaker who is claimed to speak
    name: String,
    /// The recording
    audio: PathBuf,
}

pub fn run(args: &Args, reader: &Reader) -> Result<Output, Failure> {
    let (recognizer, clip) = (speakers::load(&args.model)?, reader.clip(&args.audio)?);
    phonara::Recording::validate(&clip).map_err(|error| error.in_file(&args.audio))?;
    warn_of_missing_band(&args.audio, clip.sample_rate, recognizer.model().sample_rate());
    Ok(Output::fields(json!(recognizer.verify(&phonara::io::name(&args.name), &clip)?)))
}
