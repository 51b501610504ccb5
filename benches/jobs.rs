//! phonara's side of the jobs in `peers/compare.py` that the command line cannot time.
//!
//! `cargo bench --bench jobs -- JOB THREADS FILE...` prints one JSON object.

use std::hint::black_box;
use std::time::Instant;

use phonara::Result;
use phonara::prelude::*;
use phonara_io::{Reader, TableSamples};
use serde_json::{Value, json};

fn rows(path: &str) -> Result<Matrix<f32>> {
    match Reader::default().table(path)?.samples {
        TableSamples::Rows(rows) => Ok(rows.to_matrix()),
        TableSamples::Sequences(_) => Err(phonara::Error::data("expected rows")),
    }
}

/// The shortest of several runs, as the peers are timed.
fn best_seconds(runs: usize, mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    (0..runs).try_fold(f64::INFINITY, |best, _| {
        let start = Instant::now();
        work().map(|()| best.min(start.elapsed().as_secs_f64()))
    })
}

/// Each row of the file is one clip.
fn mfcc(clips: &str) -> Result<Value> {
    let (clips, extractor) = (rows(clips)?, Mfcc::kaldi(16_000).bands(24).plan()?);
    let all =
        || clips.iter_rows().try_for_each(|clip| extractor.extract(clip).map(black_box).map(drop));
    Ok(json!({ "seconds": best_seconds(5, all)? }))
}

fn one_row(model: &str, table: &str) -> Result<Value> {
    const CALLS: usize = 200;
    let (model, x) = (phonara::load(model)?, rows(table)?);
    let (mut output, mut workspace) = (vec![0.0; model.classes().len()], Workspace::new());
    let all = || {
        x.iter_rows().take(CALLS).try_for_each(|row| {
            model.predict_proba_into(
                &Rows::from_row_major(row, row.len())?,
                &mut output,
                &mut workspace,
            )
        })
    };
    Ok(json!({ "seconds": best_seconds(5, all)? / CALLS as f64 }))
}

fn main() -> Result<()> {
    let arguments: Vec<String> =
        std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    let [job, threads, ref files @ ..] = arguments[..] else {
        eprintln!("These jobs are run by benches/peers/compare.py.");
        return Ok(());
    };
    let run = || match (job, files) {
        ("mfcc", [clips]) => mfcc(clips),
        ("one-row", [model, table]) => one_row(model, table),
        _ => Err(phonara::Error::setting("job", job)),
    };
    println!("{}", phonara::with_threads(threads.parse().map_err(phonara::Error::data)?, run)??);
    Ok(())
}
