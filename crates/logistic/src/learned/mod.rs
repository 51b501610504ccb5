//! Training the metric, the landmarks and the weights together.

mod examples;
mod loss;
mod start;

use std::sync::Arc;

use phonara_core::calibration::HeldOut;
use phonara_core::descent::Descent;
use phonara_core::splits::{Split, inner_folds};
use phonara_core::{ByPrecision, Context, Report, Result, Row, Rows, Scaler, Targets, require};
use phonara_kernel::{Expansion, Kernel, Metric, Term};
use phonara_math::random::{generator, subset};
use phonara_math::{Matrix, Optimizer};

pub use self::examples::Augmentation;
use self::examples::NoisyRows;
use self::loss::{JointLoss, center_rows};
use self::start::Start;
use crate::training::Training;
use crate::{Klr, LogisticModel};

const DEFAULT_RANK: usize = 128;
/// By default the landmarks grow with the root of the rows, up to this many.
const MOST_LANDMARKS: usize = 3072;
/// Rows that training sees by default, repeats included, within limits on the epochs.
const EXPOSURE: usize = 2_800_000;
/// The share of the epochs, and of the learning rate, of the last phase.
const FINISH: (f64, f64) = (0.12, 0.2);
/// More held-out rows than this would not change the temperature.
const CALIBRATION_ROWS: usize = 20_000;
/// The first weight of a landmark in its own class.
const HEAD_START: f32 = 3.0;

/// The settings that only learned landmarks have.
#[derive(Clone, Debug, Default)]
pub(crate) struct Learning {
    pub(crate) rank: Option<usize>,
    pub(crate) epochs: Option<usize>,
    pub(crate) batch_size: Option<usize>,
    pub(crate) augmentation: Option<Arc<dyn Augmentation>>,
}

impl Learning {
    pub(crate) fn require_unused(&self) -> Result<()> {
        let is_unused =
            self.rank.or(self.epochs).or(self.batch_size).is_none() && self.augmentation.is_none();
        require::that(
            is_unused,
            "selection",
            "rank, epochs, batch size and augmentation apply to learned landmarks only",
        )
    }

    /// Small corpora take smaller steps and more passes, and large ones fewer passes.
    fn schedule(&self, rows: usize, seed: u64) -> Descent {
        let batch_size = self.batch_size.unwrap_or((rows / 256).next_power_of_two().clamp(32, 512));
        let epochs = self.epochs.unwrap_or((EXPOSURE / rows).clamp(12, 60));
        let learning_rate = (batch_size as f64 / 512.0).sqrt();
        Descent {
            optimizer: Optimizer::Adam,
            learning_rate,
            weight_decay: 0.0,
            batch_size,
            epochs,
            seed,
        }
    }
}

fn validate(klr: &Klr) -> Result<()> {
    require::that(
        matches!(klr.kernel, Kernel::Rbf { .. }),
        "selection",
        "landmarks are learned for the RBF kernel only",
    )?;
    let solver =
        Training { class_weights: klr.training.class_weights.clone(), ..Training::default() };
    require::that(
        klr.training == solver,
        "selection",
        "learned landmarks take no penalty, solver, tolerance, iteration limit or reference class",
    )?;
    require::within("rank", klr.learning.rank.unwrap_or(2), 2..=4096)?;
    require::nonzero("landmarks", klr.landmarks.unwrap_or(1))
}

fn model(
    scaler: &Scaler,
    gamma: f64,
    sharpness: f64,
    [directions, offsets, landmarks, mut weights, intercepts]: [Matrix<f32>; 5],
) -> LogisticModel {
    center_rows(&mut weights);
    let class_count = weights.nrows();
    let mut expansion = Expansion {
        scaler: scaler.clone(),
        metric: Some(Metric { directions, offsets }),
        terms: Term::kernel(
            &Kernel::Rbf { gamma: Some(gamma) },
            &landmarks,
            &weights,
            &(0..class_count).collect::<Vec<_>>(),
        ),
        intercepts: intercepts.cast().as_slice().to_vec(),
    };
    expansion.scale(sharpness);
    LogisticModel { expansion: ByPrecision::Single(expansion), class_count }
}

/// Trains without a tenth of the groups, fits a temperature on those, and then goes on briefly with all.
pub(crate) fn fit(
    klr: &Klr,
    x: &Rows<'_>,
    y: &Targets,
    context: &Context<'_>,
) -> Result<(LogisticModel, Report)> {
    validate(klr)?;
    let given_gamma = klr.nystrom(1)?.kernel.gamma();
    given_gamma.map_or(Ok(()), |gamma| require::positive("gamma", gamma))?;
    let rows = y.weighted_samples();
    let (x, y) = (&x.select(&rows), &y.reweighted(&klr.training.class_weights)?.select(&rows));
    require::that(rows.len() > 1, "selection", "learning landmarks takes at least two rows")?;
    let split = klr
        .calibrate
        .then(|| inner_folds(y, 10, 1, klr.seed).pop())
        .flatten()
        .filter(|split| split.train.len() >= 2 * split.test.len());
    let Split { train, test } = split.unwrap_or_else(|| Split::by(rows.len(), |_| false));
    let test = subset(&test, CALIBRATION_ROWS, &mut generator(klr.seed, 0));
    let (train_x, train_y) = (&x.select(&train), &y.select(&train));

    context.advance("landmarks", 0, None)?;
    let scaler = &Scaler::fit(x, &y.weights, klr.standardize)?;
    let count =
        klr.landmarks.unwrap_or((8 * rows.len().isqrt()).next_multiple_of(64).min(MOST_LANDMARKS));
    let start = Start::new(
        train_x,
        train_y,
        scaler,
        (count, klr.learning.rank.unwrap_or(DEFAULT_RANK)),
        klr.seed,
        context,
    )?;
    // Where rows lie close together the classes can have fine detail, which takes a narrow kernel and little noise.
    let (to_landmark, to_row) = start.gaps;
    let (gamma, noise, drift) = (
        given_gamma.unwrap_or(4.0 / to_landmark),
        0.2 * to_row.sqrt() * start.spread,
        0.35 * to_row,
    );
    // Points and landmarks move by a fixed share of the kernel's width in each step.
    let ((count, rank), width) = (start.landmarks.shape(), gamma.sqrt().recip());
    let turn = 0.05 * width / (x.ncols() as f64).sqrt();
    let rates = [turn / start.spread, turn, 0.11 * width / (rank as f64).sqrt(), 0.7, 0.1];
    let weights = Matrix::from_fn(y.class_count, count, |class, j| {
        if start.owners[j] == class { HEAD_START } else { 0.0 }
    });
    let mut parameters = [
        start.metric.directions,
        start.metric.offsets,
        start.landmarks,
        weights,
        Matrix::zeros(1, y.class_count),
    ];

    let run =
        |descent: &Descent, x: &Rows<'_>, targets: &Targets, parameters: &mut [Matrix<f32>]| {
            let examples = &NoisyRows {
                x,
                scaler,
                augmentation: klr.learning.augmentation.as_deref(),
                noise,
                drift,
            };
            descent.run(&JointLoss { examples, targets, gamma, rates }, parameters, context, |_| {
                Ok(true)
            })
        };
    let descent = klr.learning.schedule(train.len(), klr.seed);
    let finish = if test.is_empty() { 0 } else { (descent.epochs as f64 * FINISH.0) as usize };
    let (_, loss) = run(
        &Descent { epochs: descent.epochs - finish, ..descent.clone() },
        train_x,
        train_y,
        &mut parameters,
    )?;
    let mut report = Report::new(descent.epochs, true).with("training_loss", loss).with_priors(y);
    report = report
        .with("gamma", gamma)
        .with("landmarks", count as f64)
        .with("rank", rank as f64)
        .with("noise", noise);
    let held_out = klr
        .calibrate
        .then(|| HeldOut::score::<Row>(&model(scaler, gamma, 1.0, parameters.clone()), x, y, &test))
        .transpose()?;
    let sharpness = HeldOut::noted_sharpness(held_out.as_ref(), &mut report);
    if finish > 0 {
        run(
            &Descent {
                epochs: finish,
                learning_rate: FINISH.1 * descent.learning_rate,
                seed: !klr.seed,
                ..descent
            },
            x,
            y,
            &mut parameters,
        )?;
    }
    Ok((model(scaler, gamma, sharpness, parameters), report))
}
