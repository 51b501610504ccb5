//! From scores to probabilities.

use crate::{Matrix, Real, exp, ln, sum, vectorized};

/// The position of the first largest value.
pub fn argmax<T: Real>(values: &[T]) -> usize {
    let first = (0, T::neg_infinity());
    let better = |best: (usize, T), (i, &value)| if value > best.1 { (i, value) } else { best };
    values.iter().enumerate().fold(first, better).0
}

fn subtract_largest(scores: &mut [f64]) {
    let largest = scores[argmax(scores)];
    scores.iter_mut().for_each(|score| *score -= largest);
}

/// ln Σ exp(value), without overflow.
pub fn log_sum_exp(values: &[f64]) -> f64 {
    let largest = values[argmax(values)];
    let mut buffer = [0.0; 64];
    let mut total = 0.0;
    for chunk in values.chunks(buffer.len()) {
        let shifted = &mut buffer[..chunk.len()];
        shifted.iter_mut().zip(chunk).for_each(|(target, value)| *target = value - largest);
        exp(shifted);
        total += sum(shifted);
    }
    largest + total.ln()
}

/// Turns each run of `classes` scores into probabilities.
pub fn softmax(scores: &mut [f64], classes: usize) {
    for block in scores.chunks_mut(64 * classes) {
        block.chunks_exact_mut(classes).for_each(subtract_largest);
        exp(block);
        for row in block.chunks_exact_mut(classes) {
            let share = sum(row).recip();
            row.iter_mut().for_each(|value| *value *= share);
        }
    }
}

/// Turns each run of `classes` scores into log-probabilities.
pub fn log_softmax(scores: &mut [f64], classes: usize) {
    for row in scores.chunks_exact_mut(classes) {
        subtract_largest(row);
        let normalizer = log_sum_exp(row);
        row.iter_mut().for_each(|score| *score -= normalizer);
    }
}

per_precision! {
    trait Softmax;

    /// Turns each column of scores into probabilities, and writes its ln Σ exp to `normalizers`.
    ///
    /// With one sample a column, every step runs across samples at the full vector width.
    pub fn softmax_columns(scores: &mut Matrix<T>, normalizers: &mut [T]) {
        const STRIP: usize = 256;
        assert_eq!(scores.ncols(), normalizers.len());
        for (strip, largest) in normalizers.chunks_mut(STRIP).enumerate() {
            let columns = strip * STRIP..strip * STRIP + largest.len();
            let totals = &mut [0.0; STRIP][..largest.len()];
            let shares = &mut [0.0; STRIP][..largest.len()];
            vectorized(#[inline(always)] || {
                largest.fill(T::NEG_INFINITY);
                for row in scores.iter_rows() {
                    for (largest, &score) in largest.iter_mut().zip(&row[columns.clone()]) {
                        *largest = if score > *largest { score } else { *largest };
                    }
                }
                for row in scores.iter_rows_mut() {
                    row[columns.clone()].iter_mut().zip(&*largest).for_each(|(score, largest)| *score -= largest);
                }
                if columns.len() == scores.ncols() {
                    exp(scores.as_mut_slice());
                } else {
                    scores.iter_rows_mut().for_each(|row| exp(&mut row[columns.clone()]));
                }
                for row in scores.iter_rows() {
                    totals.iter_mut().zip(&row[columns.clone()]).for_each(|(total, value)| *total += value);
                }
                shares.iter_mut().zip(&*totals).for_each(|(share, total)| *share = 1.0 / total);
                for row in scores.iter_rows_mut() {
                    let row = &mut row[columns.clone()];
                    row.iter_mut().zip(&*shares).for_each(|(value, share)| *value *= share);
                }
                ln(totals);
                largest.iter_mut().zip(&*totals).for_each(|(largest, total)| *largest += total);
            });
        }
    }
}
