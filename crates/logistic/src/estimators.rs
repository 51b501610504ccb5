//! The settings of linear and kernel logistic regression.

use phonara_core::{
    ClassWeights, Context, Estimator, Report, Result, Row, Rows, Scaler, Targets, in_precision_of,
};
use phonara_kernel::{Expansion, Kernel, Nystrom, Selection};
use phonara_math::Real;

use crate::LogisticModel;
use crate::design::FeatureMap;
use crate::training::Training;

macro_rules! training_setters {
    () => {
        /// The ν of the penalty `(ν/2)‖W‖²` on the summed log-loss. It is scikit-learn's `1/C`.
        pub fn penalty(mut self, penalty: f64) -> Self {
            self.training.penalty = Some(penalty);
            self
        }

        /// How much each class counts.
        pub fn class_weights(mut self, class_weights: ClassWeights) -> Self {
            self.training.class_weights = class_weights;
            self
        }

        /// Stops once the next step promises less than this fraction of the objective.
        ///
        /// The default grows with the size of the problem, from 1e-10 to 2e-4.
        pub fn tolerance(mut self, tolerance: f64) -> Self {
            self.training.tolerance = Some(tolerance);
            self
        }

        /// The most iterations; 500 by default. The report says whether they sufficed.
        pub fn max_iterations(mut self, max_iterations: usize) -> Self {
            self.training.max_iterations = max_iterations;
            self
        }
    };
}

/// Multinomial logistic regression, with a penalty of 1 on standardised columns by default.
#[derive(Clone, Debug)]
#[must_use]
pub struct LogisticRegression {
    training: Training,
    standardize: bool,
}

impl Default for LogisticRegression {
    fn default() -> Self {
        Self { training: Training::default(), standardize: true }
    }
}

impl LogisticRegression {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether columns are standardised first.
    pub fn standardize(self, standardize: bool) -> Self {
        Self { standardize, ..self }
    }

    training_setters!();
}

impl Estimator<Row> for LogisticRegression {
    type Model = LogisticModel;

    fn fit_classes(
        &self,
        x: Rows<'_>,
        y: &Targets,
        context: &Context<'_>,
    ) -> Result<(LogisticModel, Report)> {
        self.training.validate()?;
        let (scaler, penalty) =
            (Scaler::fit(&x, &y.weights, self.standardize)?, self.training.penalty.unwrap_or(1.0));
        let fitted = in_precision_of!(x, T => self.training.fit::<T>(&FeatureMap::Linear(scaler), &x, y, penalty, context)?);
        let (expansion, report) = fitted.unzip();
        Ok((LogisticModel { expansion, class_count: y.class_count }, report))
    }
}

/// Fixed-size kernel logistic regression: logistic regression on a [`Nystrom`] map.
///
/// Fitting takes time in proportion to rows × landmarks, and a prediction to the landmarks alone.
#[derive(Clone, Debug)]
#[must_use]
pub struct Klr {
    map: Nystrom,
    gamma: Option<f64>,
    training: Training,
}

impl Klr {
    /// With any kernel, 2,000 k-means landmarks and a penalty of 1/30.
    pub fn new(kernel: Kernel) -> Self {
        Self { map: Nystrom::new(kernel, 2000), gamma: None, training: Training::default() }
    }

    /// With the RBF kernel, whose width is taken from the data.
    pub fn rbf() -> Self {
        Self::new(Kernel::rbf())
    }

    /// With a polynomial kernel.
    pub fn polynomial(degree: u32) -> Self {
        Self::new(Kernel::polynomial(degree))
    }

    /// The kernel's γ, which applies after standardisation.
    pub fn gamma(self, gamma: f64) -> Self {
        Self { gamma: Some(gamma), ..self }
    }

    /// The most landmarks. With as many as there are rows, the model is exact.
    pub fn landmarks(mut self, landmarks: usize) -> Self {
        self.map.landmarks = landmarks;
        self
    }

    /// How the landmarks are chosen.
    pub fn selection(mut self, selection: Selection) -> Self {
        self.map.selection = selection;
        self
    }

    /// Whether columns are standardised before the kernel.
    pub fn standardize(mut self, standardize: bool) -> Self {
        self.map.standardize = standardize;
        self
    }

    /// The seed of the choice of landmarks.
    pub fn seed(mut self, seed: u64) -> Self {
        self.map.seed = seed;
        self
    }

    training_setters!();

    fn fit_in<T: Real>(
        &self,
        x: &Rows<'_>,
        y: &Targets,
        context: &Context<'_>,
    ) -> Result<(Expansion<T>, Report)> {
        let kernel = self
            .gamma
            .map_or(Ok(self.map.kernel.clone()), |gamma| self.map.kernel.with_gamma(gamma))?;
        let basis = Nystrom { kernel, ..self.map.clone() }.basis::<T>(x, y, context)?;
        let (gamma, rank) = (basis.block.kernel().gamma(), basis.rank());
        let penalty = self.training.penalty.unwrap_or(1.0 / 30.0);
        let (expansion, mut report) =
            self.training.fit(&FeatureMap::Kernel(basis), x, y, penalty, context)?;
        report.details.extend(gamma.map(|gamma| ("gamma".to_owned(), gamma)));
        Ok((
            expansion,
            report
                .with("landmarks", self.map.landmarks.min(x.nrows()) as f64)
                .with("rank", rank as f64),
        ))
    }
}

impl Estimator<Row> for Klr {
    type Model = LogisticModel;

    fn fit_classes(
        &self,
        x: Rows<'_>,
        y: &Targets,
        context: &Context<'_>,
    ) -> Result<(LogisticModel, Report)> {
        self.training.validate()?;
        let (expansion, report) =
            in_precision_of!(x, T => self.fit_in::<T>(&x, y, context)?).unzip();
        Ok((LogisticModel { expansion, class_count: y.class_count }, report))
    }
}
