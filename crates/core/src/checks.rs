//! The contract of every estimator, as checks to call from a test. They panic on a breach.

use std::sync::atomic::AtomicBool;

use nalgebra::DMatrix;
use phonara_math::random::{generator, normal};
use phonara_math::{Matrix, argmax};

use crate::{
    Classifier, Error, Estimator, FitOptions, Kind, ModelFile, Persist, Row, Rows, Samples,
    Sequence, Standardize, Transform, Transformer, Workspace, pipeline,
};

const SAMPLES: usize = 150;
const WIDTH: usize = 4;
/// Out of order, and ordered differently as text.
const LABELS: [i32; 3] = [10, 2, 33];

/// What an estimator promises beyond the common contract.
#[derive(Clone, Copy, Debug)]
pub struct Promises {
    /// The largest difference in probability between fits that are mathematically equal.
    pub tolerance: f64,
    /// Whether the fit makes no random choice, so that a weight of 2 equals a repeated sample.
    pub repeats_equal_weights: bool,
}

impl Promises {
    /// For a fit without random choices, solved to high accuracy.
    pub const EXACT: Self = Self { tolerance: 2e-3, repeats_equal_weights: true };
    /// For a fit with random choices.
    pub const RANDOMIZED: Self = Self { tolerance: 2e-2, repeats_equal_weights: false };
}

fn labels(classes: usize) -> Vec<i32> {
    (0..SAMPLES).map(|i| LABELS[i % classes]).collect()
}

/// `frames` rows for each sample, from overlapping blobs. `f32` holds the values exactly.
fn blobs(classes: usize, frames: usize, seed: u64) -> Matrix<f64> {
    let mut generator = generator(seed, 0);
    let centre = |row: usize, column| if row / frames % classes == column { 3.0 } else { 0.0 };
    Matrix::from_fn(SAMPLES * frames, WIDTH, |i, j| (centre(i, j) + normal(&mut generator)) as f32)
        .cast()
}

#[track_caller]
fn assert_close(a: &DMatrix<f64>, b: &DMatrix<f64>, tolerance: f64, what: &str) {
    let gap = (a - b).amax();
    assert!(gap <= tolerance, "{what}: probabilities differ by {gap}");
}

/// Checks an estimator of rows, with two classes and with three.
pub fn check_rows<E>(estimator: &E, promises: Promises)
where
    E: Estimator<Row, Model: Persist> + Clone,
{
    for classes in [2, 3] {
        let (x, test, y) = (blobs(classes, 1, 1), blobs(classes, 1, 2), labels(classes));
        let expected = check_any_kind::<Row, E>(estimator, &x.batch(), &test.batch(), &y, promises);
        let agrees = |x: &Rows<'_>, what| {
            let model = estimator.fit(x, &y).expect(what);
            assert_close(
                &model.predict_proba(&test).expect(what),
                &expected,
                promises.tolerance,
                what,
            );
        };
        agrees(&x.cast::<f32>().into(), "single precision");
        agrees(&DMatrix::from_row_slice(SAMPLES, WIDTH, x.as_slice()).batch(), "column-major");

        let chained = pipeline![Standardize, estimator.clone()].fit(&x, &y).expect("pipeline");
        let (scaler, scaled) = Standardize.fit_transform(&x, &y).expect("first step");
        let stepwise = estimator.fit(&scaled, &y).expect("second step");
        let stepwise = stepwise.predict_proba(&scaler.transform(&test).expect("first step"));
        assert_eq!(chained.predict_proba(&test).ok(), stepwise.ok(), "a pipeline equals its steps");

        let model = estimator.fit(&x, &y).expect("fit");
        let mut spoiled = x.clone();
        spoiled[(7, 2)] = f64::NAN;
        for error in [estimator.fit(&spoiled, &y).err(), model.predict(&spoiled).err()] {
            assert!(
                matches!(error, Some(Error::NotFinite { row: 7, column: 2, .. })),
                "NaN: {error:?}"
            );
        }
        let narrow = model.predict(&Matrix::<f64>::zeros(3, WIDTH - 1));
        assert!(matches!(narrow, Err(Error::Shape { .. })), "wrong width");
    }
}

/// Checks an estimator of sequences, with two classes and with three.
pub fn check_sequences<E: Estimator<Sequence, Model: Persist>>(estimator: &E, promises: Promises) {
    const FRAMES: usize = 8;
    let sequences = |classes, seed| -> Vec<Sequence> {
        let frames = blobs(classes, FRAMES, seed).cast::<f32>();
        let sequence = |i: usize| {
            Sequence::new(frames.view().rows(i * FRAMES..(i + 1) * FRAMES - i % 2).to_matrix())
        };
        (0..SAMPLES).map(sequence).collect()
    };
    for classes in [2, 3] {
        let (mut x, test, y) = (sequences(classes, 1), sequences(classes, 2), labels(classes));
        check_any_kind::<Sequence, E>(estimator, &x.batch(), &test.batch(), &y, promises);
        let model = estimator.fit(&x, &y).expect("fit");
        for (frames, what) in
            [(Matrix::zeros(5, WIDTH + 1), "wrong width"), (Matrix::zeros(0, WIDTH), "no frames")]
        {
            assert!(model.predict(&Sequence::new(frames)).is_err(), "{what}");
        }
        x[7].frames[(1, 2)] = f32::NAN;
        for error in [estimator.fit(&x, &y).err(), model.predict(&x).err()] {
            assert!(error.is_some_and(|error| error.to_string().contains("recording 7")), "NaN");
        }
    }
}

/// The checks that do not depend on the kind of sample. Returns the probabilities of `test`.
fn check_any_kind<'a, K, E>(
    estimator: &E,
    x: &K::Batch<'a>,
    test: &K::Batch<'a>,
    y: &[i32],
    promises: Promises,
) -> DMatrix<f64>
where
    K: Kind<Batch<'a>: Samples<K>>,
    E: Estimator<K, Model: Persist>,
{
    let fit = |options: FitOptions<'_>| estimator.fit_with(x, y, &options);
    let model = fit(FitOptions::new().threads(1)).expect("fit");
    let expected = model.predict_proba(test).expect("predict");
    assert!(model.classes().is_sorted(), "classes are sorted");
    assert!(expected.row_iter().all(|row| (row.sum() - 1.0).abs() < 1e-12), "rows sum to one");
    assert_close(
        &model.predict_log_proba(test).expect("logs").map(f64::exp),
        &expected,
        1e-12,
        "logs",
    );

    let predicted = model.predict(test).expect("predict");
    let right = predicted.iter().zip(y).filter(|(a, b)| a == b).count();
    assert!(right * 10 >= SAMPLES * 8, "only {right} of {SAMPLES} easy samples are right");
    let (mut alone, mut workspace) = (vec![0.0; model.classes().len()], Workspace::new());
    for sample in (0..SAMPLES).step_by(7) {
        model
            .predict_proba_into(&K::select(test, &[sample]), &mut alone, &mut workspace)
            .expect("one sample");
        let gap =
            alone.iter().zip(&expected.row(sample)).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
        assert!(gap < 1e-4, "sample {sample} differs by {gap} when it is alone");
        assert_eq!(predicted[sample], model.classes()[argmax(&alone)], "predict is the argmax");
    }
    assert!(model.predict(&K::select(test, &[])).expect("an empty batch").is_empty());

    let bytes = |model: &Classifier<E::Model, i32>| {
        model.to_model_file().and_then(|file| file.to_bytes()).expect("save")
    };
    assert!(
        bytes(&model) == bytes(&fit(FitOptions::new().threads(3)).expect("refit")),
        "threads change the model"
    );
    let file = ModelFile::from_bytes(&bytes(&model)).expect("parse");
    let loaded = Classifier::<E::Model, i32>::from_model_file(&file).expect("load");
    assert!(loaded.predict_proba(test).expect("predict") == expected, "a saved model differs");
    assert_eq!(loaded.classes(), model.classes());

    if promises.repeats_equal_weights {
        let weights: Vec<f64> = (0..SAMPLES).map(|i| [1.0, 2.0, 1.0, 0.0, 1.0][i % 5]).collect();
        let repeats: Vec<usize> = (0..SAMPLES).flat_map(|i| vec![i; weights[i] as usize]).collect();
        let repeated_labels: Vec<i32> = repeats.iter().map(|&i| y[i]).collect();
        let repeated = estimator.fit(&K::select(x, &repeats), &repeated_labels).expect("repeats");
        let weighted = fit(FitOptions::new().weights(&weights)).expect("weights");
        let [a, b] = [repeated, weighted].map(|model| model.predict_proba(test).expect("predict"));
        assert_close(&a, &b, promises.tolerance, "weights against repeats");
    }

    assert!(matches!(fit(FitOptions::new().cancel(&AtomicBool::new(true))), Err(Error::Cancelled)));
    assert!(matches!(estimator.fit(x, &[1; SAMPLES]), Err(Error::TooFewClasses(1))));
    assert!(matches!(estimator.fit(x, &y[1..]), Err(Error::Shape { .. })));
    assert!(estimator.fit(&K::select(x, &[]), &y[..0]).is_err(), "no samples");
    expected
}
