//! phonara's side of the jobs in `peers/compare.py` that the command line cannot time.
//!
//! `cargo bench --bench jobs -- JOB THREADS FILE...` prints one JSON object.

use std::hint::black_box;
use std::time::Instant;

use phonara::Result;
use phonara::gmm::Mixture;
use phonara::prelude::*;
use phonara::tasks::synthetic;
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

/// Twenty steps of EM from unit variances around the first rows.
fn gmm(frames: &str) -> Result<Value> {
    let frames = rows(frames)?;
    let (means, ones) = (
        frames.view().rows(0..256).to_matrix().cast(),
        Matrix::from_fn(256, frames.ncols(), |_, _| 1.0),
    );
    let gmm = Gmm::starting_from(Mixture::new(Covariance::Diagonal, vec![1.0; 256], means, ones)?)
        .max_iterations(20)
        .tolerance(0.0)
        .variance_floor(1e-6);
    let start = Instant::now();
    let (mixture, _) = gmm.fit(&frames)?;
    let seconds = start.elapsed().as_secs_f64();
    Ok(
        json!({ "seconds": seconds, "log_density": mixture.statistics(&frames)?.log_likelihood() / frames.nrows() as f64 }),
    )
}

/// Enrols this many synthetic speakers into a model, and scores the same 120 clips against all.
fn enroll(count: &str) -> Result<Value> {
    let (clips, names) = synthetic::speakers(10_000..10_020, 4, 0);
    let mut model = Speakers::default().fit(&clips, &names)?;
    let (clips, names) = synthetic::speakers(0..count.parse().map_err(phonara::Error::data)?, 2, 0);
    let probes = synthetic::speakers(0..120, 1, 1).0;
    let start = Instant::now();
    model.enroll(&clips, &names)?;
    black_box(model.predict_proba(&probes)?);
    Ok(json!({ "seconds": start.elapsed().as_secs_f64() }))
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
        ("gmm", [frames]) => gmm(frames),
        ("enroll", [count]) => enroll(count),
        _ => Err(phonara::Error::setting("job", job)),
    };
    println!("{}", phonara::with_threads(threads.parse().map_err(phonara::Error::data)?, run)??);
    Ok(())
}
