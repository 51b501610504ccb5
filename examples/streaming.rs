//! Computes MFCC from audio that arrives 20 ms at a time.

use phonara::prelude::*;

fn main() -> phonara::Result<()> {
    let speech = phonara::synth::corpus(0..1, 1, 0).remove(0).samples;
    let mut stream = Mfcc::kaldi(16_000).plan()?.stream()?;
    let mut frames = 0;
    for chunk in speech.chunks(320) {
        frames += stream.push(chunk)?.nrows();
    }
    frames += stream.finish()?.nrows();
    println!("{} samples gave {frames} frames", speech.len());
    Ok(())
}
