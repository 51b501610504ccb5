//! Reductions and updates of slices.

use fearless_simd::dispatch;

use crate::simd::{level, sum_pairs, vectorized};

per_precision! {
    trait Vectors;

    /// The inner product.
    pub fn dot(a: &[T], b: &[T]) -> T {
        dispatch!(level(), simd => sum_pairs(simd, a, b, #[inline(always)] |a, b| a * b, |a, b| a * b))
    }

    /// The sum.
    pub fn sum(values: &[T]) -> T {
        dispatch!(level(), simd => sum_pairs(simd, values, values, #[inline(always)] |a, _| a, |a, _| a))
    }

    /// `target += factor · values`.
    pub fn add_scaled(target: &mut [T], factor: T, values: &[T]) {
        assert_eq!(target.len(), values.len());
        vectorized(#[inline(always)] || {
            target.iter_mut().zip(values).for_each(|(target, value)| *target += factor * value);
        });
    }

    /// Whether no value is NaN or infinite.
    pub fn all_finite(values: &[T]) -> bool {
        vectorized(#[inline(always)] || values.iter().fold(true, |all, value| all & value.is_finite()))
    }
}
