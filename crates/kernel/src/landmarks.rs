//! Choosing the points on which a fixed-size model rests.

use phonara_core::{Context, Result, Rows, Scaler, Targets};
use phonara_math::random::{generator, subset};
use phonara_math::{Matrix, Real, kmeans, parallel};

const KMEANS_ROUNDS: usize = 4;
/// More rows than this for each centre cost time and no longer move the centres usefully.
const ROWS_PER_CENTRE: usize = 256;

/// How landmarks are chosen.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Selection {
    /// Training rows drawn at random.
    Random,
    /// k-means centres within each class. A class of `n` rows gets a share proportional to `n^¾`.
    #[default]
    KMeans,
}

impl Selection {
    /// At most `count` landmarks among or between the scaled rows of `x`.
    pub(crate) fn choose<T: Real>(
        self,
        x: &Rows<'_>,
        scaler: &Scaler,
        y: &Targets,
        count: usize,
        seed: u64,
        context: &Context<'_>,
    ) -> Result<Matrix<T>> {
        let candidates: Vec<usize> = (0..x.nrows()).filter(|&row| y.weights[row] > 0.0).collect();
        if self == Self::Random || count >= candidates.len() {
            return Ok(
                scaler.gather(x, subset(&candidates, count, &mut generator(seed, 0)).into_iter())
            );
        }
        let members = y.members();
        let quotas = quotas(&members.iter().map(Vec::len).collect::<Vec<_>>(), count);
        let centres = parallel::try_map(
            members.iter().zip(quotas).enumerate(),
            |(class, (members, quota)), _| {
                context.proceed()?;
                let mut generator = generator(seed, class as u64);
                let rows = subset(members, quota * ROWS_PER_CENTRE, &mut generator);
                let points = scaler.gather::<T>(x, rows.iter().copied());
                let mut centres =
                    scaler.gather(x, subset(&rows, quota, &mut generator).into_iter());
                kmeans::refine(&points, |i| y.weights[rows[i]], &mut centres, KMEANS_ROUNDS);
                Ok::<_, phonara_core::Error>(centres)
            },
        )?;
        Ok(Matrix::stack(x.ncols(), centres.iter()))
    }
}

/// Shares out `total` by the highest-averages method: each class gets one before any gets two,
/// and none gets more than its size.
fn quotas(sizes: &[usize], total: usize) -> Vec<usize> {
    let mut claims: Vec<(bool, f64, usize)> = Vec::new();
    for (class, &size) in sizes.iter().enumerate() {
        let share = (size as f64).powf(0.75);
        claims.extend(
            (0..size.min(total)).map(|held| (held > 0, (held as f64 + 0.5) / share, class)),
        );
    }
    claims.sort_unstable_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)).then(a.2.cmp(&b.2)));
    let mut quotas = vec![0; sizes.len()];
    claims.iter().take(total).for_each(|claim| quotas[claim.2] += 1);
    quotas
}

#[cfg(test)]
mod tests {
    use super::quotas;

    #[test]
    fn quotas_favour_small_classes_and_respect_their_size() {
        assert_eq!(quotas(&[16_000, 1_000], 90), [80, 10]);
        assert_eq!(quotas(&[100_000, 1, 0], 5), [4, 1, 0]);
        assert_eq!(quotas(&[3, 4], 100), [3, 4]);
    }
}
