//! Criterion benchmarks of the parts, on synthetic data: `cargo bench --bench parts`.

use std::hint::black_box;

use criterion::{Criterion, Throughput};
use phonara::prelude::*;
use phonara::tasks::AnyEstimator;
use phonara::{ModelFile, Row, synth};
use phonara_math::random::{generator, normal_matrix};

fn table(rows: usize, columns: usize, classes: usize) -> (Matrix<f32>, Vec<usize>) {
    let mut x = normal_matrix(rows, columns, 1.0, &mut generator(0, 0));
    (0..rows).for_each(|row| x[(row, row % classes % columns)] += 2.5);
    (x, (0..rows).map(|row| row % classes).collect())
}

fn elementary(criterion: &mut Criterion) {
    let mut values = vec![1.5f32; 4096];
    let mut group = criterion.benchmark_group("math");
    group.throughput(Throughput::Elements(4096));
    group.bench_function("exp then ln", |b| {
        b.iter(|| {
            phonara_math::exp(black_box(&mut values));
            phonara_math::ln(&mut values);
        });
    });
}

fn features(criterion: &mut Criterion) {
    let speech = synth::corpus(0..1, 1, 0).remove(0).samples;
    let mut group = criterion.benchmark_group("features");
    group.throughput(Throughput::Elements(speech.len() as u64));
    for (name, extractor) in [
        ("kaldi fbank", LogMel::kaldi(16_000).plan()),
        ("kaldi mfcc", Mfcc::kaldi(16_000).plan()),
        ("lpc", Lpc::new(16_000, 12).plan()),
        ("plp", Plp::new(16_000).plan()),
        ("librosa mfcc", Mfcc::librosa(16_000).plan()),
    ] {
        let extractor = extractor.expect("presets plan");
        group.bench_function(name, |b| b.iter(|| extractor.extract(black_box(&speech))));
    }
    group.bench_function("resample", |b| {
        b.iter(|| phonara::features::resample(black_box(&speech), 44_100, 16_000))
    });
}

fn classifiers(criterion: &mut Criterion) {
    let (x, y) = table(10_000, 40, 10);
    let estimators = [
        ("lr", AnyEstimator::new(LogisticRegression::new())),
        ("klr", AnyEstimator::new(Klr::rbf().gamma(0.01).penalty(0.1).landmarks(500))),
        ("svm", AnyEstimator::new(Svm::rbf())),
        ("lda", AnyEstimator::new(Lda::new())),
        ("knn", AnyEstimator::new(Knn::new(5))),
        ("lr, one-versus-one", AnyEstimator::new(OneVsOne::new(LogisticRegression::new()))),
        ("gmm", AnyEstimator::new::<Row>(GmmClassifier::new(8))),
        ("mlp", AnyEstimator::new::<Row>(Mlp::default().epochs(3))),
    ];
    for (name, estimator) in estimators {
        let mut group = criterion.benchmark_group(name);
        group.sample_size(10).bench_function("fit", |b| b.iter(|| estimator.fit(&x, &y)));
        let model = estimator.fit(&x, &y).expect("the table is valid");
        group.bench_function("predict", |b| b.iter(|| model.predict_proba(black_box(&x))));
        let (row, mut output, mut workspace) = (x.select_rows(&[0]), [0.0; 10], Workspace::new());
        group.bench_function("one row", |b| {
            b.iter(|| model.predict_proba_into(black_box(&row), &mut output, &mut workspace))
        });
        let bytes =
            model.to_model_file().and_then(|file| file.to_bytes()).expect("it can be saved");
        group.bench_function("load", |b| b.iter(|| ModelFile::from_bytes(black_box(&bytes))));
    }
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    for benchmarks in [elementary, features, classifiers] {
        benchmarks(&mut criterion);
    }
    criterion.final_summary();
}
