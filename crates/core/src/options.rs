//! What a caller can ask of any fit, and what an algorithm sees of it.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::targets::number;
use crate::{Error, Result, Targets, require};

const DEFAULT_MEMORY: usize = 1 << 30;

/// How far a stage of a fit has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// What is being done, in a word or two.
    pub stage: &'a str,
    /// Steps done.
    pub done: usize,
    /// Steps in all, if that is known.
    pub total: Option<usize>,
}

/// Options of [`fit_with`](crate::Estimator::fit_with).
#[derive(Clone, Default)]
#[must_use]
pub struct FitOptions<'a> {
    weights: Option<&'a [f64]>,
    groups: Option<Vec<usize>>,
    threads: Option<usize>,
    context: Context<'a>,
}

impl<'a> FitOptions<'a> {
    /// Equal weights, no groups, all threads and a memory budget of 1 GiB.
    pub fn new() -> Self {
        Self::default()
    }

    /// A weight for each sample. A weight of 2 counts as a repeated sample.
    pub fn weights(self, weights: &'a [f64]) -> Self {
        Self { weights: Some(weights), ..self }
    }

    /// The speaker or other group of each sample. No inner split separates a group.
    pub fn groups<G: Ord>(self, groups: &[G]) -> Self {
        Self { groups: Some(number(groups).1), ..self }
    }

    /// The number of threads. It never changes the result.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// The working memory that the fit may use beside the data, in bytes.
    pub fn memory(mut self, bytes: usize) -> Self {
        self.context.memory = bytes;
        self
    }

    /// A function that is told of progress, from any thread.
    pub fn progress(mut self, callback: &'a (dyn Fn(Progress<'_>) + Sync)) -> Self {
        self.context.progress = Some(callback);
        self
    }

    /// A flag that ends the fit with [`Error::Cancelled`] once it is set.
    pub fn cancel(mut self, flag: &'a AtomicBool) -> Self {
        self.context.cancel = Some(flag);
        self
    }

    /// The weight of each of `samples` samples.
    ///
    /// # Errors
    /// If there are no samples, or the weights are not one non-negative number for each.
    pub fn sample_weights(&self, samples: usize) -> Result<Vec<f64>> {
        if samples == 0 {
            return Err(Error::data("there are no samples to train on"));
        }
        let weights = self.weights.map_or_else(|| vec![1.0; samples], <[f64]>::to_vec);
        require::count("sample weights", samples, weights.len())?;
        match weights.iter().position(|weight| !(weight.is_finite() && *weight >= 0.0)) {
            Some(at) => Err(Error::setting(
                "sample weights",
                format!("sample {at} has the weight {}", weights[at]),
            )),
            None => require::that(
                weights.iter().any(|&weight| weight > 0.0),
                "sample weights",
                "all are zero",
            )
            .map(|()| weights),
        }
    }

    /// Runs a fit on the chosen threads, with the chosen budget, callback and flag.
    pub fn run<T: Send>(&self, fit: impl FnOnce(&Context<'a>) -> Result<T> + Send) -> Result<T> {
        self.context.proceed()?;
        match self.threads {
            Some(threads) => with_threads(threads, || fit(&self.context))?,
            None => fit(&self.context),
        }
    }

    /// Numbers the labels and checks them, the weights and the groups against `samples`.
    pub fn targets<L: Ord + Clone>(
        &self,
        labels: &[L],
        samples: usize,
    ) -> Result<(Vec<L>, Targets)> {
        let (names, plain) = Targets::of_labels(labels);
        let targets = Targets {
            weights: self.sample_weights(samples)?,
            groups: self.groups.clone(),
            ..plain
        };
        targets.validate(samples).map(|()| (names, targets))
    }
}

/// The memory budget, progress callback and cancel flag of a running fit.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// The working memory that the fit may use, in bytes.
    pub memory: usize,
    progress: Option<&'a (dyn Fn(Progress<'_>) + Sync)>,
    cancel: Option<&'a AtomicBool>,
}

impl Default for Context<'_> {
    fn default() -> Self {
        Self { memory: DEFAULT_MEMORY, progress: None, cancel: None }
    }
}

impl Context<'_> {
    /// Fails if the fit has been cancelled.
    pub fn proceed(&self) -> Result<()> {
        match self.cancel {
            Some(flag) if flag.load(Ordering::Relaxed) => Err(Error::Cancelled),
            _ => Ok(()),
        }
    }

    /// Reports progress, then fails if the fit has been cancelled.
    pub fn advance(&self, stage: &str, done: usize, total: Option<usize>) -> Result<()> {
        if let Some(callback) = self.progress {
            callback(Progress { stage, done, total });
        }
        self.proceed()
    }

    /// The same context with one of `parts` equal shares of the memory.
    #[must_use]
    pub fn share(&self, parts: usize) -> Self {
        Self { memory: self.memory / parts, ..*self }
    }

    /// The same context without progress reports, for the many small fits within a larger one.
    #[must_use]
    pub fn quiet(&self) -> Self {
        Self { progress: None, ..*self }
    }

    /// The context for one of many fits that run side by side: quiet, with one thread's memory.
    #[must_use]
    pub fn for_one_thread(&self) -> Self {
        self.quiet().share(rayon::current_num_threads().min(8))
    }

    /// The context that remains when `needed` bytes are set aside for `what`.
    ///
    /// # Errors
    /// If the budget is smaller than that.
    pub fn reserve(
        &self,
        needed: usize,
        what: impl ToString,
        advice: &'static str,
    ) -> Result<Self> {
        match self.memory.checked_sub(needed) {
            Some(memory) => Ok(Self { memory, ..*self }),
            None => {
                Err(Error::Memory { what: what.to_string(), needed, budget: self.memory, advice })
            }
        }
    }
}

/// Runs `work`, and every fit or prediction within it, on `threads` threads.
///
/// # Errors
/// If `threads` is not between 1 and 1,024, or the threads cannot be started.
pub fn with_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> Result<T> {
    require::within("threads", threads, 1..=1024)?;
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
    Ok(pool.map_err(|error| Error::setting("threads", error))?.install(work))
}
