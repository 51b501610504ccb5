//! `phonara enroll`.

use std::path::PathBuf;

use phonara::io::Reader;
use phonara::prelude::*;
use phonara::tasks::{InputKind, Task};
use serde_json::json;

use crate::data::Data;
use crate::failure::Failure;
use crate::output::Output;
use crate::progress::Bar;

#[derive(clap::Args)]
pub struct Args {
    /// A speaker model, which is replaced in one step
    model: PathBuf,
    /// A manifest, or a folder with one sub-folder for each speaker to add or replace
    #[arg(required_unless_present = "remove")]
    data: Option<PathBuf>,
    /// A speaker to delete; may be repeated
    #[arg(long, value_name = "NAME")]
    remove: Vec<String>,
}

pub fn run(args: &Args, reader: &Reader) -> Result<Output, Failure> {
    let _bar = Bar::new("enrolling");
    let classes = phonara::files::exclusively(&args.model, || {
        let mut recognizer = speakers::load(&args.model)?;
        if let Some(path) = &args.data {
            let data = Data::read(Task::Speakers, path, reader)?;
            data.warn_of_missing_band(recognizer.model().sample_rate());
            recognizer.enroll(&Clip::unwrap(data.input.clone())?, data.labels()?)?;
        }
        args.remove.iter().try_for_each(|name| recognizer.remove(&phonara::io::name(name)))?;
        recognizer.save(&args.model).map(|()| recognizer.classes().to_vec())
    })?;
    Ok(Output::fields(json!({ "classes": classes })))
}
