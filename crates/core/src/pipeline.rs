//! Feature steps, and chains of them that end in a classifier.

use crate::{
    Context, Estimator, FitOptions, Kind, Matrix, Model, Part, Persist, Report, Result, Samples,
    Targets, Workspace,
};

/// Settings of a step that learns from samples of kind `K`, or is planned, before it is used.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a step that takes samples of kind `{K}`",
    note = "each step of a pipeline must take what the step before it gives"
)]
pub trait Transformer<K: Kind>: Sync {
    /// The fitted step.
    type Fitted: Transform<K>;

    /// Fits the step to class numbers.
    ///
    /// # Errors
    /// If a setting is invalid or the data are unusable.
    fn fit_step(
        &self,
        x: &K::Batch<'_>,
        y: &Targets,
        context: &Context<'_>,
    ) -> Result<Self::Fitted>;

    /// Fits the step and applies it to the same samples. A step overrides this to share work.
    fn fit_apply<'a>(
        &self,
        x: K::Batch<'a>,
        y: &Targets,
        context: &Context<'_>,
    ) -> Result<Applied<'a, Self::Fitted, K>> {
        let fitted = self.fit_step(&x, y, context)?;
        let output = fitted.apply(x, context)?;
        Ok((fitted, output))
    }

    /// Fits the step outside a pipeline, and returns it with the transformed samples.
    ///
    /// # Errors
    /// Those of [`Estimator::fit`].
    fn fit_transform<'a, X: Samples<K> + ?Sized, L: Ord + Clone>(
        &self,
        x: &'a X,
        labels: &[L],
    ) -> Result<Applied<'a, Self::Fitted, K>> {
        let batch = x.batch();
        let (_, targets) = FitOptions::new().targets(labels, K::count(&batch))?;
        K::validate(&batch)?;
        self.fit_apply(batch, &targets, &Context::default())
    }
}

/// A fitted step and what it made of the training samples.
type Applied<'a, T, K> = (T, Output<'a, T, K>);
type Output<'a, T, K> = <<T as Transform<K>>::Output as Kind>::Batch<'a>;

/// A fitted step. It keeps the number and order of the samples.
pub trait Transform<K: Kind>: Send + Sync {
    /// The kind of sample that it gives.
    type Output: Kind;

    /// Transforms validated samples.
    ///
    /// # Errors
    /// If the samples have the wrong width or cannot be read, or the fit is cancelled.
    fn apply<'a>(&self, x: K::Batch<'a>, context: &Context<'_>) -> Result<Output<'a, Self, K>>;

    /// [`apply`](Self::apply) within a prediction. A step of rows overrides this to take its
    /// output from [`Workspace::map_rows`].
    fn apply_in<'a>(&self, x: K::Batch<'a>, _: &mut Workspace) -> Result<Output<'a, Self, K>> {
        self.apply(x, &Context::default())
    }

    /// Transforms samples outside a pipeline.
    ///
    /// # Errors
    /// If a value is not finite, or the samples have the wrong width or cannot be read.
    fn transform<'a, X: Samples<K> + ?Sized>(&self, x: &'a X) -> Result<Output<'a, Self, K>>
    where
        Self: Sized,
    {
        let batch = x.batch();
        K::validate(&batch)?;
        self.apply(batch, &Context::default())
    }
}

/// A step and all that follows it, before or after fitting. [`pipeline!`](crate::pipeline!) builds one.
#[derive(Clone, Debug)]
pub struct Pipeline<Step, Rest> {
    /// The first step.
    pub step: Step,
    /// The classifier, or a further pipeline.
    pub rest: Rest,
}

/// Chains feature steps and a final classifier into one [`Estimator`].
#[macro_export]
macro_rules! pipeline {
    ($last:expr $(,)?) => { $last };
    ($step:expr, $($rest:expr),+ $(,)?) => {
        $crate::Pipeline { step: $step, rest: $crate::pipeline![$($rest),+] }
    };
}

impl<K: Kind, Step, Rest> Estimator<K> for Pipeline<Step, Rest>
where
    Step: Transformer<K>,
    Rest: Estimator<<Step::Fitted as Transform<K>>::Output>,
{
    type Model = Pipeline<Step::Fitted, Rest::Model>;

    fn fit_classes(
        &self,
        x: K::Batch<'_>,
        y: &Targets,
        context: &Context<'_>,
    ) -> Result<(Self::Model, Report)> {
        let (step, x) = self.step.fit_apply(x, y, context)?;
        <Step::Fitted as Transform<K>>::Output::validate(&x)?;
        let (rest, report) = Report::timed(|| self.rest.fit_classes(x, y, context))?;
        Ok((Pipeline { step, rest }, report))
    }
}

impl<K: Kind, Step: Transform<K>, Rest: Model<Step::Output>> Model<K> for Pipeline<Step, Rest> {
    fn class_count(&self) -> usize {
        self.rest.class_count()
    }

    fn scores(&self, x: K::Batch<'_>, scores: &mut [f64], workspace: &mut Workspace) -> Result<()> {
        if scores.is_empty() {
            return Ok(());
        }
        self.rest.scores(self.step.apply_in(x, workspace)?, scores, workspace)
    }

    fn score_columns(
        &self,
        x: K::Batch<'_>,
        tile: &mut Matrix<f64>,
        workspace: &mut Workspace,
    ) -> Result<()> {
        self.rest.score_columns(self.step.apply_in(x, workspace)?, tile, workspace)
    }
}

impl<Step: Persist, Rest: Persist> Persist for Pipeline<Step, Rest> {
    fn store(&self) -> Result<Part> {
        Part::new("pipeline").with_part("step", &self.step)?.with_part("rest", &self.rest)
    }

    fn restore(part: &Part) -> Result<Self> {
        part.require_kind("pipeline")?;
        Ok(Self { step: part.part("step")?, rest: part.part("rest")? })
    }
}
