//! What a fit has to say about itself.

use std::collections::BTreeMap;
use std::time::Instant;

use serde::{Deserialize, Serialize};

use crate::Result;

/// The course of a fit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// Iterations or epochs of the solver; 0 for a closed form.
    pub iterations: usize,
    /// Whether the solver met its stopping rule before its limit.
    pub converged: bool,
    /// Values that the fit chose or reached, such as `gamma`, `rank` and `objective`.
    pub details: BTreeMap<String, f64>,
    /// The share of each class in training, after all weights.
    pub priors: Vec<f64>,
    /// Things that the user should know.
    pub warnings: Vec<Warning>,
    /// The time of the final estimator, without the steps before it. It is not saved, so that
    /// equal fits give equal files.
    #[serde(skip)]
    pub fit_seconds: Option<f64>,
}

/// Something that a fit worked around.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Warning {
    /// The class that it concerns, as a position in `classes()`.
    pub class: Option<usize>,
    /// What happened.
    pub message: String,
}

impl Default for Report {
    fn default() -> Self {
        Self::new(0, true)
    }
}

impl Report {
    /// A report without details or warnings.
    pub fn new(iterations: usize, converged: bool) -> Self {
        Self {
            iterations,
            converged,
            details: BTreeMap::new(),
            priors: Vec::new(),
            warnings: Vec::new(),
            fit_seconds: None,
        }
    }

    /// The report of many fits: the most iterations of any, and whether all converged.
    pub fn of_parts(parts: &[Self]) -> Self {
        let unfinished = parts.iter().filter(|part| !part.converged).count();
        let mut report =
            Self::new(parts.iter().map(|part| part.iterations).max().unwrap_or(0), unfinished == 0);
        if unfinished > 0 {
            report.warn(
                None,
                format!("{unfinished} of {} models stopped without converging", parts.len()),
            );
        }
        report
    }

    /// Records the class shares of the targets that the model was really fitted to.
    #[must_use]
    pub fn with_priors(self, y: &crate::Targets) -> Self {
        Self { priors: y.priors(), ..self }
    }

    /// Adds a detail.
    #[must_use]
    pub fn with(mut self, name: &str, value: f64) -> Self {
        self.details.insert(name.to_owned(), value);
        self
    }

    /// Adds a warning.
    pub fn warn(&mut self, class: Option<usize>, message: impl ToString) {
        self.warnings.push(Warning { class, message: message.to_string() });
    }

    /// Runs a fit and records its time, unless an estimator within a pipeline has done so.
    pub fn timed<M>(fit: impl FnOnce() -> Result<(M, Self)>) -> Result<(M, Self)> {
        // Bare WebAssembly has no clock.
        let start = (!cfg!(target_os = "unknown")).then(Instant::now);
        let (model, mut report) = fit()?;
        report.fit_seconds =
            report.fit_seconds.or(start.map(|start| start.elapsed().as_secs_f64()));
        Ok((model, report))
    }
}
