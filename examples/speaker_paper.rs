//! The speaker paper's three classifiers, on nine synthetic speakers.

use phonara::Result;
use phonara::prelude::*;
use phonara::tasks::synthetic;

/// Sigmoid units trained by back-propagation with momentum.
fn classic_network(hidden: &[usize], epochs: usize) -> Mlp {
    let network =
        Mlp::new(hidden).activation(Activation::Sigmoid).optimizer(Optimizer::Momentum(0.9), 0.3);
    network.weight_decay(1e-4).batch_size(32).epochs(epochs).calibrate(false)
}

fn main() -> Result<()> {
    let (clips, names) = synthetic::speakers(0..9, 12, 0);
    let (test, truth) = synthetic::speakers(0..9, 4, 1);
    let report = |name: &str, predicted: Vec<String>| {
        let right = predicted.iter().zip(&truth).filter(|(a, b)| a == b).count();
        println!("{name}: {right} of {} right", truth.len());
    };

    let mixtures = pipeline![Mfcc::kaldi(16_000), EnergyVad::default(), GmmClassifier::new(16)];
    report("MFCC and a GMM for each speaker", mixtures.fit(&clips, &names)?.predict(&test)?);

    let mut speakers = names.clone();
    speakers.dedup();
    let mut claims = Matrix::<f64>::zeros(test.len(), speakers.len());
    for (column, speaker) in speakers.iter().enumerate() {
        let is_speaker: Vec<bool> = names.iter().map(|name| name == speaker).collect();
        let network = classic_network(&[12], 4).class_weights(ClassWeights::Balanced);
        let logs = pipeline![Mfcc::kaldi(16_000), network]
            .fit(&clips, &is_speaker)?
            .predict_log_proba(&test)?;
        (0..test.len()).for_each(|clip| claims[(clip, column)] = logs[(clip, 1)]);
    }
    let winners = claims.iter_rows().map(|row| speakers[phonara::argmax(row)].clone());
    report("One network for each speaker against the rest", winners.collect());

    // This one sees whole utterances, so it learns the words as well. The paper's speakers repeat
    // a phrase, and these babble at random.
    let whole = pipeline![
        Lpc::new(16_000, 10),
        FixedLength { frames: 152 },
        classic_network(&[20, 20], 200)
    ];
    report(
        "152 frames of 10 LPC into two layers of 20",
        whole.fit(&clips, &names)?.predict(&test)?,
    );
    Ok(())
}
