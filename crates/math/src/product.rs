//! Matrix products. They are fastest when the target's rows are a multiple of 64 values long.

use faer::linalg::matmul::triangular::BlockStructure::{Rectangular, TriangularLower};
use faer::linalg::matmul::{matmul, triangular};
use faer::{Accum, Par};

use crate::{View, ViewMut};

per_precision! {
    trait Products;

    /// `target = a · b`.
    pub fn product(target: ViewMut<'_, T>, a: View<'_, T>, b: View<'_, T>) {
        matmul(target.0, Accum::Replace, a.0, b.0, 1.0, Par::Seq);
    }

    /// `target += factor · a · b`.
    pub fn add_product(target: ViewMut<'_, T>, factor: T, a: View<'_, T>, b: View<'_, T>) {
        matmul(target.0, Accum::Add, a.0, b.0, factor, Par::Seq);
    }

    /// `target += factor · a · aᵀ`, in the lower triangle only.
    pub fn add_gram(target: ViewMut<'_, T>, factor: T, a: View<'_, T>) {
        triangular::matmul(
            target.0, TriangularLower, Accum::Add,
            a.0, Rectangular,
            a.0.transpose(), Rectangular,
            factor, Par::Seq,
        );
    }

    /// `target = lower · b`, where `lower` is square and zero above its diagonal.
    pub fn lower_product(target: ViewMut<'_, T>, lower: View<'_, T>, b: View<'_, T>) {
        // Full-speed products on a staircase beat faer's recursion down to tiny triangles.
        const STAIR: usize = 96;
        let mut target = target.0;
        for start in (0..lower.nrows()).step_by(STAIR) {
            let end = (start + STAIR).min(lower.nrows());
            let stair = ViewMut(target.as_mut()).rows(start..end);
            product(stair, lower.rows(start..end).columns(0..end), b.rows(0..end));
        }
    }
}
