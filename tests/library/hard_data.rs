//! Tables that are known to break classifiers.

use phonara::prelude::*;
use phonara::tasks::AnyEstimator;

use crate::support::*;

fn classifiers() -> Vec<AnyEstimator> {
    vec![
        AnyEstimator::new(LogisticRegression::new()),
        AnyEstimator::new(Lda::new()),
        AnyEstimator::new(Klr::rbf().solver(Solver::Dual)),
        AnyEstimator::new(Klr::rbf().tune(false).penalty(0.1)),
        AnyEstimator::new(Klr::polynomial(2).tune(false).penalty(0.1)),
    ]
}

fn probabilities(estimator: &AnyEstimator, x: &DMatrix<f64>, y: &[usize]) -> DMatrix<f64> {
    estimator.fit(x, y).unwrap().predict_proba(x).unwrap()
}

#[test]
fn the_scale_and_offset_of_a_column_do_not_matter() {
    let (x, y) = blobs(90, 3, 3, 1);
    let x = x
        .insert_column(3, 0.0)
        .insert_column(4, 0.0)
        .map_with_location(|i, j, v| if (i, j) == (1, 4) { 1.0 } else { v });
    let odd = x.map_with_location(|_, j, v| [1e6 * v, 1e-3 * v, v + 1e9, 0.1, 1e-7 * v][j]);
    for estimator in classifiers() {
        assert_close(
            &probabilities(&estimator, &odd, &y),
            &probabilities(&estimator, &x, &y),
            1e-3,
        );
    }
}

#[test]
fn the_order_of_the_rows_does_not_matter() {
    let (x, y) = blobs(61, 3, 3, 1);
    let reversed = DMatrix::from_fn(61, 3, |i, j| x[(60 - i, j)]);
    for estimator in classifiers() {
        let model = estimator.fit(&reversed, &y.iter().rev().copied().collect::<Vec<_>>()).unwrap();
        assert_eq!(model.classes(), [0, 1, 2]);
        assert_close(&model.predict_proba(&x).unwrap(), &probabilities(&estimator, &x, &y), 1e-3);
    }
}

#[test]
fn separable_classes_and_single_samples_give_finite_logs() {
    let x = DMatrix::from_column_slice(5, 1, &[-2.0, -1.9, 2.0, 2.1, 30.0]);
    for estimator in classifiers() {
        let model = estimator.fit(&x, &[0, 0, 1, 1, 2]).unwrap();
        assert!(model.predict_log_proba(&(&x * 100.0)).unwrap().iter().all(|log| log.is_finite()));
        assert_eq!(model.predict(&x).unwrap()[4], 2);
    }
}

#[test]
fn identical_rows_give_the_class_frequencies() {
    let (x, y) = (DMatrix::from_element(8, 2, 7.0), [0, 0, 0, 0, 0, 0, 1, 1]);
    for estimator in classifiers().into_iter().chain([AnyEstimator::new(Klr::new(Kernel::Linear))])
    {
        assert_close(
            &probabilities(&estimator, &x, &y),
            &DMatrix::from_fn(8, 2, |_, j| [0.75, 0.25][j]),
            1e-4,
        );
    }
}

#[test]
fn duplicate_landmarks_are_dropped_and_the_rank_is_reported() {
    let (x, y) = blobs(12, 4, 3, 1);
    let repeated = DMatrix::from_fn(60, 4, |i, j| x[(i % 12, j)] as f32);
    let model = Klr::rbf().gamma(0.5).landmarks(1000).fit(&repeated, &y.repeat(5)).unwrap();
    assert_eq!(model.report().details["rank"], 12.0);
}

#[test]
fn a_quadratic_kernel_on_huge_values_ends_with_a_verdict() {
    let x = DMatrix::from_row_slice(2, 2, &[1.0, 99_999.0, 2.0, 99_999.0]);
    let model = Klr::polynomial(2).gamma(1.0).standardize(false).fit(&x, &[0, 1]).unwrap();
    assert_eq!(model.report().converged, model.report().warnings.is_empty());
    assert!(model.predict_proba(&x).unwrap().iter().all(|p| p.is_finite()));
}

#[test]
fn values_that_overflow_are_an_error() {
    let (x, y) = blobs(30, 3, 3, 1);
    assert_fails_with(Klr::rbf().fit(&(&x * 1e200), &y), "too large");
    let model = Klr::polynomial(3).fit(&x.clone().cast::<f32>(), &y).unwrap();
    assert_fails_with(model.predict(&(x * 1e30)), "sample 0");
}

#[test]
fn the_iteration_limit_is_reported() {
    let (x, y) = blobs(200, 3, 3, 1);
    let model = Klr::rbf().max_iterations(1).fit(&x, &y).unwrap();
    assert_eq!(
        (model.report().iterations, model.report().converged, model.report().warnings.len()),
        (1, false, 1)
    );
}

#[test]
fn fits_at_the_same_time_equal_fits_alone() {
    let fit = |seed| {
        let (x, y) = blobs(3000, 4, 3, seed);
        Klr::rbf().landmarks(50).fit(&x, &y).unwrap().predict_proba(&x).unwrap()
    };
    let together = std::thread::scope(|scope| {
        [1, 2, 3].map(|seed| scope.spawn(move || fit(seed))).map(|thread| thread.join().unwrap())
    });
    assert!(together == [1, 2, 3].map(fit));
}
