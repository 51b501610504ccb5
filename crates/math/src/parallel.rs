//! Threading whose results do not depend on the number of threads.
//!
//! Work is cut into tasks of a fixed size, and results are combined in task order.

use std::ops::Range;

use rayon::prelude::*;

use crate::Scratch;

/// Consecutive ranges of at most `size` that cover `0..len`.
pub fn blocks(len: usize, size: usize) -> impl ExactSizeIterator<Item = Range<usize>> + Clone {
    (0..len).step_by(size).map(move |start| start..(start + size).min(len))
}

/// Runs `work` on every task and returns the results in task order.
pub fn map<I: Send, R: Send>(
    tasks: impl IntoIterator<Item = I>,
    work: impl Fn(I, &mut Scratch) -> R + Sync,
) -> Vec<R> {
    let tasks: Vec<I> = tasks.into_iter().collect();
    if tasks.len() <= 1 || rayon::current_num_threads() == 1 {
        let mut scratch = Scratch::default();
        return tasks.into_iter().map(|task| work(task, &mut scratch)).collect();
    }
    tasks.into_par_iter().map_init(Scratch::default, |scratch, task| work(task, scratch)).collect()
}

/// Runs `work` on every task and hands the results to `combine` in task order.
///
/// Only a few results per thread exist at a time.
///
/// # Errors
/// The first error of `combine`, after which no further wave of tasks starts.
pub fn try_reduce<I: Send, R: Send, E>(
    tasks: impl IntoIterator<Item = I>,
    work: impl Fn(I, &mut Scratch) -> R + Sync,
    mut combine: impl FnMut(R) -> Result<(), E>,
) -> Result<(), E> {
    let mut tasks = tasks.into_iter().peekable();
    // Asking for the number of threads would start them.
    let wave = if matches!(tasks.size_hint().1, Some(0 | 1)) {
        1
    } else {
        16 * rayon::current_num_threads()
    };
    while tasks.peek().is_some() {
        map(tasks.by_ref().take(wave), &work).into_iter().try_for_each(&mut combine)?;
    }
    Ok(())
}

/// [`try_reduce`] for a `combine` that cannot fail.
pub fn reduce<I: Send, R: Send>(
    tasks: impl IntoIterator<Item = I>,
    work: impl Fn(I, &mut Scratch) -> R + Sync,
    mut combine: impl FnMut(R),
) {
    let Ok(()) = try_reduce(tasks, work, |result| {
        combine(result);
        Ok::<_, std::convert::Infallible>(())
    });
}

/// [`map`] for work that can fail.
///
/// # Errors
/// The error of the first task, in task order, that fails.
pub fn try_map<I: Send, R: Send, E: Send>(
    tasks: impl IntoIterator<Item = I>,
    work: impl Fn(I, &mut Scratch) -> Result<R, E> + Sync,
) -> Result<Vec<R>, E> {
    let mut results = Vec::new();
    try_reduce(tasks, work, |result| result.map(|value| results.push(value)))?;
    Ok(results)
}

/// Runs `work` on a thread of the pool, from where handing out short tasks is much quicker.
pub fn within_pool<R: Send>(work: impl FnOnce() -> R + Send) -> R {
    rayon::scope(|_| work())
}

/// [`try_map`] for a few long tasks of very different sizes, given largest first. Each thread takes
/// the next task when it is free, and no more tasks are under way than there are threads.
pub fn try_map_uneven<I: Sync, R: Send, E: Send>(
    tasks: &[I],
    work: impl Fn(&I) -> Result<R, E> + Sync,
) -> Result<Vec<R>, E> {
    let next = std::sync::atomic::AtomicUsize::new(0);
    let take = || {
        Some(next.fetch_add(1, std::sync::atomic::Ordering::Relaxed))
            .filter(|&index| index < tasks.len())
    };
    let worker = |_, _: &mut Scratch| {
        std::iter::from_fn(take).map(|index| (index, work(&tasks[index]))).collect::<Vec<_>>()
    };
    let mut results: Vec<_> = map(0..rayon::current_num_threads().min(tasks.len()), worker)
        .into_iter()
        .flatten()
        .collect();
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
