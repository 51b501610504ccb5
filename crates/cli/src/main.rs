//! The `phonara` command.

mod args;
mod commands;
mod data;
mod evaluation;
mod failure;
mod model_choice;
mod output;
mod picture;
mod progress;
mod recipe;
mod report;
mod screening;
mod textgrids;

use std::io::Write;
use std::process::ExitCode;

use clap::Parser;

use crate::args::{Cli, Command};
use crate::failure::Failure;
use crate::output::Output;

fn run(cli: &Cli) -> Result<Output, Failure> {
    let reader = cli.reading.reader()?;
    match &cli.command {
        Command::Demo => commands::demo::run(),
        Command::Train(args) => commands::train::run(args, &reader),
        Command::Evaluate(args) => commands::evaluate::run(args, &reader),
        Command::Predict(args) => commands::predict::run(args, &reader),
        Command::CrossValidate(args) => commands::cross_validate::run(args, &reader),
        Command::Compare(args) => commands::compare::run(args, &reader),
        Command::Enroll(args) => commands::enroll::run(args, &reader),
        Command::Verify(args) => commands::verify::run(args, &reader),
        Command::Features(args) => commands::features::run(args, &reader),
        Command::Inspect(args) => commands::inspect::run(args, &reader),
    }
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    let complete = || run(&cli)?.print(cli.json);
    let outcome = match cli.threads {
        Some(threads) => phonara::with_threads(threads, complete).map_err(Failure::from).flatten(),
        None => complete(),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => {
            // There is nowhere left to report a failure to write this.
            let _ = writeln!(std::io::stderr(), "error: {failure}");
            failure.exit_code()
        }
    }
}
