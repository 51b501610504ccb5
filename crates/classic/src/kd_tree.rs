//! A k-d tree, which finds neighbours among rows of few columns without looking at most of them.

use std::ops::Range;

use phonara_math::{Matrix, Real, transpose, vectorized};

/// The most rows that are compared with a query at once.
const LEAF: usize = 64;

/// Each node halves its range of `order`, and node `k` has the children `2k + 1` and `2k + 2`.
#[derive(Clone, Debug)]
pub(crate) struct KdTree<T> {
    /// The rows of each leaf, one column after another.
    leaves: Vec<T>,
    order: Vec<usize>,
    /// The column and the value at which each inner node splits.
    splits: Vec<(usize, T)>,
    width: usize,
}

fn halves(range: Range<usize>) -> [Range<usize>; 2] {
    [range.start..range.start.midpoint(range.end), range.start.midpoint(range.end)..range.end]
}

impl<T: Real> KdTree<T> {
    /// Each further column halves what a tree can skip, and matrix products are quick.
    pub(crate) fn is_worthwhile(rows: usize, columns: usize) -> bool {
        columns < 16 && rows >= 256 << columns
    }

    pub(crate) fn new(rows: &Matrix<T>) -> Self {
        let (count, width) = rows.shape();
        let (leaves, splits) = (
            vec![T::zero(); count * width],
            vec![(0, T::zero()); (count / LEAF + 1).next_power_of_two()],
        );
        let mut tree = Self { leaves, order: (0..count).collect(), splits, width };
        tree.build(rows, 0, 0..count, &mut Vec::new());
        tree
    }

    fn build(
        &mut self,
        rows: &Matrix<T>,
        node: usize,
        range: Range<usize>,
        keys: &mut Vec<(T, usize)>,
    ) {
        let order = &mut self.order[range.clone()];
        if range.len() <= LEAF {
            return transpose(
                rows.select_rows(order).as_slice(),
                self.width,
                &mut self.leaves[range.start * self.width..],
                range.len(),
            );
        }
        let extent = |column: usize| {
            let values =
                order.iter().step_by(order.len() / 16).map(|&row| rows[(row, column)].wide());
            values.clone().fold(f64::MIN, f64::max) - values.fold(f64::MAX, f64::min)
        };
        let column = phonara_math::argmax(&(0..self.width).map(extent).collect::<Vec<_>>());
        keys.clear();
        keys.extend(order.iter().map(|&row| (rows[(row, column)], row)));
        let [low, high] = halves(range);
        self.splits[node] = (
            column,
            keys.select_nth_unstable_by(low.len(), |a, b| a.0.wide().total_cmp(&b.0.wide())).1.0,
        );
        order.iter_mut().zip(keys.iter()).for_each(|(row, key)| *row = key.1);
        self.build(rows, 2 * node + 1, low, keys);
        self.build(rows, 2 * node + 2, high, keys);
    }

    /// Offers `admit` the squared distance and position of each row nearer than the limit, which
    /// is what it last returned.
    pub(crate) fn search(&self, query: &[T], admit: &mut impl FnMut(T, usize) -> T) {
        self.descend(0, 0..self.order.len(), query, &mut T::infinity(), admit);
    }

    fn descend(
        &self,
        node: usize,
        range: Range<usize>,
        query: &[T],
        limit: &mut T,
        admit: &mut impl FnMut(T, usize) -> T,
    ) {
        if range.len() > LEAF {
            let ((column, value), halves) = (self.splits[node], halves(range));
            let (gap, near) = (query[column] - value, usize::from(query[column] >= value));
            self.descend(2 * node + 1 + near, halves[near].clone(), query, limit, admit);
            if gap * gap < *limit {
                self.descend(2 * node + 2 - near, halves[1 - near].clone(), query, limit, admit);
            }
            return;
        }
        let distances = &mut [T::zero(); LEAF][..range.len()];
        vectorized(
            #[inline(always)]
            || {
                for (column, &own) in
                    self.leaves[range.start * self.width..].chunks(range.len()).zip(query)
                {
                    distances
                        .iter_mut()
                        .zip(column)
                        .for_each(|(distance, &value)| *distance += (value - own) * (value - own));
                }
            },
        );
        for (&distance, &row) in distances.iter().zip(&self.order[range]) {
            if distance < *limit {
                *limit = admit(distance, row);
            }
        }
    }
}
