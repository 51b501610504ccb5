//! Run-time choice of the instruction set, and the loop shapes that the kernels share.

use fearless_simd::{Level, Simd, SimdBase, SimdFloatElement, dispatch};

/// The widest vector of `T` at level `S`.
pub(crate) type Vector<T, S> = <T as SimdFloatElement>::Native<S>;

#[cfg(test)]
thread_local! {
    pub(crate) static FORCED_LEVEL: std::cell::Cell<Option<Level>> = const { std::cell::Cell::new(None) };
}

#[inline]
pub(crate) fn level() -> Level {
    #[cfg(test)]
    if let Some(level) = FORCED_LEVEL.get() {
        return level;
    }
    Level::new()
}

/// Runs `body` compiled for the best instruction set of this processor.
///
/// The compiler vectorises plain element-wise loops within it. Mark the closure
/// `#[inline(always)]`, or it is compiled for the baseline.
#[inline(always)]
pub fn vectorized<R>(body: impl FnOnce() -> R) -> R {
    dispatch!(level(), _ => body())
}

/// Loads fewer values than a vector holds, filling the other lanes with `padding`.
#[inline(always)]
fn load_partial<T: SimdFloatElement, S: Simd>(simd: S, values: &[T], padding: T) -> Vector<T, S> {
    let mut vector = Vector::<T, S>::splat(simd, padding);
    vector.as_mut_slice()[..values.len()].copy_from_slice(values);
    vector
}

/// Applies `f` to every value. The tail goes through the same code, so position never matters.
#[inline(always)]
pub(crate) fn map<T: SimdFloatElement, S: Simd>(
    simd: S,
    values: &mut [T],
    f: impl Fn(Vector<T, S>) -> Vector<T, S>,
) {
    let mut chunks = values.chunks_exact_mut(Vector::<T, S>::LEN);
    for chunk in &mut chunks {
        f(Vector::<T, S>::from_slice(simd, chunk)).store_slice(chunk);
    }
    let tail = chunks.into_remainder();
    if !tail.is_empty() {
        let result = f(load_partial(simd, tail, T::from(1u8)));
        tail.copy_from_slice(&result.as_slice()[..tail.len()]);
    }
}

/// Sums `term(a, b)` over pairs of values, given as its vector and its scalar form.
#[inline(always)]
pub(crate) fn sum_pairs<T: SimdFloatElement, S: Simd>(
    simd: S,
    a: &[T],
    b: &[T],
    vector_term: impl Fn(Vector<T, S>, Vector<T, S>) -> Vector<T, S>,
    term: impl Fn(T, T) -> T,
) -> T {
    assert_eq!(a.len(), b.len());
    let lanes = Vector::<T, S>::LEN;
    let mut totals = [Vector::<T, S>::splat(simd, T::default()); 2];
    for (a, b) in a.chunks_exact(lanes).zip(b.chunks_exact(lanes)) {
        let next =
            vector_term(Vector::<T, S>::from_slice(simd, a), Vector::<T, S>::from_slice(simd, b));
        // Alternating between two totals hides the latency of the addition.
        totals = [totals[1], totals[0] + next];
    }
    let done = a.len() / lanes * lanes;
    let mut total = (totals[0] + totals[1]).reduce_sum();
    for (&a, &b) in a[done..].iter().zip(&b[done..]) {
        total += term(a, b);
    }
    total
}
