//! Splits that keep groups whole and classes evenly spread.

use phonara_math::random::{generator, permutation};

use crate::Targets;

/// Samples to train on and samples to test on, each in ascending order.
#[derive(Clone, Debug, PartialEq)]
pub struct Split {
    /// The training samples.
    pub train: Vec<usize>,
    /// The held-out samples.
    pub test: Vec<usize>,
}

impl Split {
    /// Holds out the samples for which `is_test` holds, among `0..samples`.
    pub fn by(samples: usize, is_test: impl Fn(usize) -> bool) -> Self {
        let (test, train) = (0..samples).partition(|&sample| is_test(sample));
        Self { train, test }
    }

    /// Moves the samples of every class that training would lack back into training.
    #[must_use]
    pub fn with_every_class(self, y: &Targets) -> Self {
        let mut trained = vec![false; y.class_count];
        self.train.iter().for_each(|&sample| trained[y.classes[sample]] |= y.weights[sample] > 0.0);
        let group = |sample: usize| y.groups.as_ref().map_or(sample, |groups| groups[sample]);
        let needed = self.test.iter().filter(|&&sample| !trained[y.classes[sample]]);
        let returned: std::collections::BTreeSet<usize> =
            needed.map(|&sample| group(sample)).collect();
        Self::by(y.classes.len(), |sample| {
            self.test.binary_search(&sample).is_ok() && !returned.contains(&group(sample))
        })
    }
}

/// The samples of each group. Without groups, each sample is its own.
pub fn group_members(y: &Targets) -> Vec<Vec<usize>> {
    let group = |sample: usize| y.groups.as_ref().map_or(sample, |groups| groups[sample]);
    let mut samples: Vec<usize> = (0..y.classes.len()).collect();
    samples.sort_by_key(|&sample| group(sample));
    samples.chunk_by(|&a, &b| group(a) == group(b)).map(<[usize]>::to_vec).collect()
}

/// `count` folds, or one for each group if there are fewer groups.
///
/// Groups come in random order, and each joins the fold that so far has least of its classes.
pub fn folds(y: &Targets, count: usize, seed: u64) -> Vec<Split> {
    let groups = group_members(y);
    let count = count.min(groups.len());
    let mut sizes = vec![0.0; y.class_count];
    y.classes.iter().for_each(|&class| sizes[class] += 1.0);
    let (mut held, mut totals) = (vec![vec![0.0; y.class_count]; count], vec![0usize; count]);
    let mut fold_of = vec![0; y.classes.len()];
    for group in permutation(groups.len(), &mut generator(seed, 0)) {
        let classes = || groups[group].iter().map(|&sample| y.classes[sample]);
        let crowding: Vec<f64> = held
            .iter()
            .map(|held| classes().map(|class| held[class] / sizes[class]).sum())
            .collect();
        let emptier = |&a: &usize, &b: &usize| {
            crowding[a].total_cmp(&crowding[b]).then(totals[a].cmp(&totals[b]))
        };
        let fold = (0..count).min_by(emptier).unwrap_or(0);
        classes().for_each(|class| held[fold][class] += 1.0);
        totals[fold] += groups[group].len();
        groups[group].iter().for_each(|&sample| fold_of[sample] = fold);
    }
    (0..count).map(|fold| Split::by(fold_of.len(), |sample| fold_of[sample] == fold)).collect()
}

/// Folds for use within a fit: every class is trained on in each, and none has nothing to test.
///
/// It stops at the fold that brings the held-out samples to `enough`. There may be no folds at all.
pub fn inner_folds(y: &Targets, count: usize, enough: usize, seed: u64) -> Vec<Split> {
    let mut held = 0;
    let usable = folds(y, count, seed)
        .into_iter()
        .map(|split| split.with_every_class(y))
        .filter(|split| !split.test.is_empty());
    usable
        .take_while(|split| {
            let wanted = held < enough;
            held += split.test.len();
            wanted
        })
        .collect()
}
