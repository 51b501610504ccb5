//! Classifies the phones of unseen synthetic speakers with a pipeline built step by step.

use phonara::eval::Predictions;
use phonara::prelude::*;
use phonara::tasks::synthetic;

fn main() -> phonara::Result<()> {
    let (clips, labels) = synthetic::phones(0..12, 5);
    let model = pipeline![
        LogMel::kaldi(16_000).bands(24),
        Cmvn::Mean,
        Deltas::default(),
        FrameProjection::lda(36),
        SegmentPooling::default(),
        Klr::rbf().landmarks(300),
    ]
    .fit(&clips, &labels)?;

    let (clips, labels) = synthetic::phones(12..16, 3);
    let predictions =
        Predictions::new(&model.predict_log_proba(&clips)?, model.classes(), &labels)?;
    println!("{:#?}", predictions.metrics());
    Ok(())
}
