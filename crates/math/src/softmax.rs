//! From scores to probabilities.

use fearless_simd::dispatch;
use fearless_simd::prelude::*;

use crate::elementary::{Format, exp_lanes};
use crate::simd::{Vector, level};
use crate::{Matrix, Real, exp, ln, sum};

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

/// Columns that are normalised together.
const STRIP: usize = 256;

/// Replaces some columns with the exponentials of their scores less their `largest`, and writes
/// that and their `totals`.
#[inline(always)]
fn exponentiate<T: Format, S: Simd>(
    simd: S,
    scores: &mut Matrix<T>,
    first: usize,
    largest: &mut [T],
    totals: &mut [T],
) {
    let (columns, lanes) = (first..first + largest.len(), Vector::<T, S>::LEN);
    largest.fill(T::neg_infinity());
    for row in scores.iter_rows() {
        for (largest, &score) in largest.iter_mut().zip(&row[columns.clone()]) {
            *largest = largest.max(score);
        }
    }
    if !columns.len().is_multiple_of(lanes) && columns.len() == scores.ncols() {
        // Short rows fill the vectors only if they are taken end to end.
        for row in scores.iter_rows_mut() {
            row.iter_mut().zip(&*largest).for_each(|(score, &largest)| *score -= largest);
        }
        exp(scores.as_mut_slice());
        for row in scores.iter_rows() {
            totals.iter_mut().zip(row).for_each(|(total, &value)| *total += value);
        }
        return;
    }
    for row in scores.iter_rows_mut() {
        let row = &mut row[columns.clone()];
        let chunks = row.chunks_exact_mut(lanes).zip(largest.chunks_exact(lanes));
        for ((chunk, largest), totals) in chunks.zip(totals.chunks_exact_mut(lanes)) {
            let load = |values: &[T]| Vector::<T, S>::from_slice(simd, values);
            let values = exp_lanes::<T, S>(simd, load(chunk) - load(largest));
            values.store_slice(chunk);
            (load(totals) + values).store_slice(totals);
        }
        for j in row.len() / lanes * lanes..row.len() {
            row[j] -= largest[j];
            exp(&mut row[j..=j]);
            totals[j] += row[j];
        }
    }
}

/// [`softmax_columns`] for at most 256 columns, with row `i` of the result in `targets[i]` from
/// `offset` on. The scores are lost.
pub fn softmax_columns_into(scores: &mut Matrix<f64>, targets: &mut [&mut [f64]], offset: usize) {
    let count = scores.ncols();
    let (largest, shares) = (&mut [0.0; STRIP][..count], &mut [0.0; STRIP][..count]);
    dispatch!(level(), simd => {
        exponentiate(simd, scores, 0, largest, shares);
        shares.iter_mut().for_each(|total| *total = 1.0 / *total);
        for (target, row) in targets.iter_mut().zip(scores.iter_rows()) {
            for ((target, value), share) in target[offset..].iter_mut().zip(row).zip(&*shares) {
                *target = value * share;
            }
        }
    });
}

per_precision! {
    trait Softmax;

    /// Turns each column of scores into probabilities, and writes its ln Σ exp to `normalizers`.
    ///
    /// With one sample a column, every step runs across samples at the full vector width.
    pub fn softmax_columns(scores: &mut Matrix<T>, normalizers: &mut [T]) {
        assert_eq!(scores.ncols(), normalizers.len());
        for (strip, largest) in normalizers.chunks_mut(STRIP).enumerate() {
            let totals = &mut [0.0; STRIP][..largest.len()];
            let shares = &mut [0.0; STRIP][..largest.len()];
            dispatch!(level(), simd => {
                exponentiate(simd, scores, strip * STRIP, largest, totals);
                shares.iter_mut().zip(&*totals).for_each(|(share, total)| *share = 1.0 / total);
                for row in scores.iter_rows_mut() {
                    row[strip * STRIP..].iter_mut().zip(&*shares).for_each(|(value, share)| *value *= share);
                }
                ln(totals);
                largest.iter_mut().zip(&*totals).for_each(|(largest, total)| *largest += total);
            });
        }
    }
}
