//! Lloyd's algorithm.

use crate::{Matrix, Real, Scratch, View, add_scaled, dot, parallel, product, vectorized};

const BLOCK: usize = 256;

/// The nearest centre of each point, the first one on a tie.
pub fn assign<T: Real>(points: View<'_, T>, centres: &Matrix<T>) -> Vec<usize> {
    let half_norms: Vec<T> = centres.iter_rows().map(|c| dot(c, c) * T::of(0.5)).collect();
    let nearest = |rows: std::ops::Range<usize>, scratch: &mut Scratch| {
        let mut products = scratch.take::<T>(centres.nrows(), rows.len());
        product(products.view_mut(), centres.view(), points.rows(rows.clone()).t());
        let (mut best, mut nearest) = ([T::infinity(); BLOCK], [0u32; BLOCK]);
        vectorized(
            #[inline(always)]
            || {
                for (centre, row) in products.iter_rows().enumerate() {
                    let half_norm = half_norms[centre];
                    for ((best, nearest), &inner) in best.iter_mut().zip(&mut nearest).zip(row) {
                        let closer = half_norm - inner < *best;
                        *nearest = if closer { centre as u32 } else { *nearest };
                        *best = if closer { half_norm - inner } else { *best };
                    }
                }
            },
        );
        scratch.give(products);
        nearest.into_iter().take(rows.len()).map(|centre| centre as usize)
    };
    parallel::map(parallel::blocks(points.nrows(), BLOCK), nearest).into_iter().flatten().collect()
}

/// Moves each centre to the weighted mean of its points, `rounds` times or until nothing changes.
///
/// A centre without points stays where it is.
pub fn refine<T: Real>(
    points: &Matrix<T>,
    weight: impl Fn(usize) -> f64,
    centres: &mut Matrix<T>,
    rounds: usize,
) {
    let mut previous = Vec::new();
    for _ in 0..rounds {
        let nearest = assign(points.view(), centres);
        if nearest == previous {
            break;
        }
        let mut masses = vec![0.0; centres.nrows()];
        nearest.iter().enumerate().for_each(|(i, &centre)| masses[centre] += weight(i));
        for (centre, _) in centres.iter_rows_mut().zip(&masses).filter(|&(_, &mass)| mass > 0.0) {
            centre.fill(T::zero());
        }
        for (i, &centre) in nearest.iter().enumerate().filter(|&(_, &c)| masses[c] > 0.0) {
            add_scaled(centres.row_mut(centre), T::of(weight(i) / masses[centre]), points.row(i));
        }
        previous = nearest;
    }
}
