//! The commands and the options that they share.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use phonara::io::{LabelMap, Reader, TimitPart};

use crate::commands::{
    compare, cross_validate, enroll, evaluate, features, inspect, predict, train, verify,
};

/// Turns speech into class probabilities.
#[derive(Parser)]
#[command(name = "phonara", version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Print the result as one JSON object
    #[arg(long, global = true)]
    pub json: bool,
    /// Threads to use; the result never depends on it [default: all]
    #[arg(long, global = true, value_name = "N")]
    pub threads: Option<usize>,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Subcommand)]
pub enum Command {
    /// Train and test a phone classifier on synthetic speech; needs no files
    Demo,
    /// Fit a model and save it
    Train(Box<train::Args>),
    /// Score a model on labelled data
    Evaluate(evaluate::Args),
    /// Print the class probabilities of new data
    Predict(predict::Args),
    /// Test on every speaker in turn, with everything refitted without them
    CrossValidate(Box<cross_validate::Args>),
    /// Train and score every model of a task, side by side
    Compare(compare::Args),
    /// Add, replace or remove speakers in a speaker model
    Enroll(enroll::Args),
    /// Check a claim of who speaks; this does not detect replayed or cloned voices
    Verify(verify::Args),
    /// Write features to a file
    Features(features::Args),
    /// Describe an audio file, a label file, a corpus or a model
    Inspect(inspect::Args),
}

#[derive(Args)]
#[command(next_help_heading = "Reading files")]
pub struct Reading {
    /// The audio channel to use, counting from 1 [default: mix all down]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    channel: Option<u16>,
    /// The encoding of text files, such as windows-1252 [default: UTF-8, or UTF-16 by its mark]
    #[arg(long, global = true, value_name = "NAME")]
    encoding: Option<String>,
    /// An MLF file, a CTM file or a folder with the label files [default: beside each recording]
    #[arg(long, global = true, value_name = "PATH")]
    labels: Option<PathBuf>,
    /// The TextGrid tier to use, by name or number [default: the phones]
    #[arg(long, global = true, value_name = "NAME")]
    tier: Option<String>,
    /// Read labels such as AH0 and AH1 as AH [default: as the model was trained]
    #[arg(long, global = true)]
    drop_stress: bool,
    /// Go on without the recordings that cannot be read, after listing them
    #[arg(long, global = true)]
    skip_unreadable: bool,
    /// A file of `old new` lines that renames segment labels, or `timit` or `none` [default: the model's; `timit` for TIMIT]
    #[arg(long, global = true, value_name = "MAP")]
    label_map: Option<String>,
    /// Test on TIMIT's 24 core speakers only
    #[arg(long, global = true)]
    core: bool,
}

impl Reading {
    pub fn reader(&self) -> phonara::Result<Reader> {
        let timit_part = if self.core { TimitPart::Core } else { TimitPart::Test };
        let reader = Reader {
            encoding: self.encoding.clone(),
            channel: self.channel.map(usize::from),
            labels: self.labels.clone(),
            tier: self.tier.clone(),
            drop_stress: self.drop_stress,
            label_map: None,
            timit_part,
            skip_unreadable: self.skip_unreadable,
            memory: None,
        };
        let label_map = self.label_map.as_deref().map(|name| match name {
            "timit" => Ok(LabelMap::timit()),
            "none" => Ok(LabelMap::default()),
            path => reader.read_label_map(path),
        });
        Ok(Reader { label_map: label_map.transpose()?, ..reader })
    }
}
