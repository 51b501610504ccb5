//! Times a job with another Rust crate, and prints one JSON object.

use std::error::Error;
use std::hint::black_box;
use std::time::Instant;

use kaldi_native_fbank::online::FeatureComputer;
use kaldi_native_fbank::{MfccComputer, MfccOptions, OnlineFeature};
use linfa::prelude::*;
use linfa_logistic::MultiLogisticRegression;
use ndarray::Array2;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn matrix(path: &str) -> Result<Array2<f32>> {
    let file = npyz::NpyFile::new(std::io::BufReader::new(std::fs::File::open(path)?))?;
    let shape = (file.shape()[0] as usize, file.shape()[1] as usize);
    Ok(Array2::from_shape_vec(shape, file.into_vec()?)?)
}

fn mfcc(clips: &str, rate: f32) -> Result<String> {
    let (clips, mut options) = (matrix(clips)?, MfccOptions::default());
    (options.frame_opts.samp_freq, options.frame_opts.dither, options.mel_opts.num_bins) = (rate, 0.0, 24);
    let start = Instant::now();
    for clip in clips.rows() {
        let mut online = OnlineFeature::new(FeatureComputer::Mfcc(MfccComputer::new(options.clone())?));
        online.accept_waveform(rate, clip.as_slice().ok_or("a row is not contiguous")?);
        black_box(online.num_frames_ready());
    }
    Ok(format!(r#"{{"seconds": {}}}"#, start.elapsed().as_secs_f64()))
}

/// The last column holds the class. linfa's line search needs `f64`.
fn logistic(train: &str, test: &str) -> Result<String> {
    let split = |table: Array2<f32>| {
        let (x, y) = table.view().split_at(ndarray::Axis(1), table.ncols() - 1);
        Dataset::new(x.mapv(f64::from), y.column(0).mapv(|class| class as usize))
    };
    let (train, test, start) = (split(matrix(train)?), split(matrix(test)?), Instant::now());
    let model = MultiLogisticRegression::default().fit(&train)?;
    let seconds = start.elapsed().as_secs_f64();
    let accuracy = model.predict(&test).confusion_matrix(&test)?.accuracy();
    Ok(format!(r#"{{"seconds": {seconds}, "accuracy": {accuracy}}}"#))
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let figures = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["mfcc", clips, rate] => mfcc(clips, rate.parse()?)?,
        ["logistic", train, test] => logistic(train, test)?,
        _ => return Err("compare.py runs these jobs".into()),
    };
    println!("{figures}");
    Ok(())
}
