//! The two traits that an algorithm implements.

use crate::{
    Classifier, Contest, Context, FitOptions, Kind, Matrix, Report, Result, Samples, Targets,
    Workspace,
};

/// Settings that can be fitted to samples of kind `K`.
///
/// An algorithm implements [`fit_classes`](Self::fit_classes) and sees only class numbers and
/// finite values. [`Classifier`] adds labels, validation and probabilities.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be fitted to samples of kind `{K}`",
    note = "each step of a pipeline must take what the step before it gives, and the last must be a classifier",
    note = "audio (`Clip`) becomes frames (`Sequence`) through `Mfcc` or `LogMel`, and frames become rows (`Row`) through `SegmentPooling`"
)]
pub trait Estimator<K: Kind>: Sync {
    /// What a fit produces.
    type Model: Model<K>;

    /// Fits a model to class numbers.
    ///
    /// # Errors
    /// If a setting is invalid, the data are unusable, or an option cannot be honoured.
    fn fit_classes(
        &self,
        x: K::Batch<'_>,
        y: &Targets,
        context: &Context<'_>,
    ) -> Result<(Self::Model, Report)>;

    /// Fits many two-class problems together, if the algorithm can share work between them.
    ///
    /// The scores of the model are then the log-odds of each contest, not those of classes. By
    /// default it returns `None`, and a coupling scheme fits one model for each contest.
    fn fit_contests(
        &self,
        _x: &K::Batch<'_>,
        _y: &Targets,
        _contests: &[Contest],
        _context: &Context<'_>,
    ) -> Result<Option<(Self::Model, Report)>> {
        Ok(None)
    }

    /// Fits a classifier to samples and one label for each.
    ///
    /// # Errors
    /// If a setting is invalid, a value is not finite, the counts differ or there is one class.
    fn fit<X, L>(&self, x: &X, labels: &[L]) -> Result<Classifier<Self::Model, L>>
    where
        X: Samples<K> + ?Sized,
        L: Ord + Clone,
    {
        self.fit_with(x, labels, &FitOptions::new())
    }

    /// [`fit`](Self::fit) with weights, groups, threads, a memory budget, progress or cancellation.
    ///
    /// # Errors
    /// Those of `fit`, and if an option is invalid or the fit is cancelled.
    fn fit_with<X, L>(
        &self,
        x: &X,
        labels: &[L],
        options: &FitOptions<'_>,
    ) -> Result<Classifier<Self::Model, L>>
    where
        X: Samples<K> + ?Sized,
        L: Ord + Clone,
    {
        let batch = x.batch();
        let (classes, targets) = options.targets(labels, K::count(&batch))?;
        K::validate(&batch)?;
        let (model, report) =
            options.run(|context| Report::timed(|| self.fit_classes(batch, &targets, context)))?;
        let report = if report.priors.len() == classes.len() {
            report
        } else {
            report.with_priors(&targets)
        };
        Ok(Classifier::new(model, classes, report))
    }
}

/// A fitted algorithm that scores samples of kind `K`.
#[diagnostic::on_unimplemented(message = "`{Self}` does not classify samples of kind `{K}`")]
pub trait Model<K: Kind>: Send + Sync {
    /// The number of classes.
    fn class_count(&self) -> usize;

    /// Writes each sample's log-probabilities, up to a constant, to one run of `scores`.
    ///
    /// # Errors
    /// If the samples have the wrong width or cannot be read.
    fn scores(&self, x: K::Batch<'_>, scores: &mut [f64], workspace: &mut Workspace) -> Result<()>;

    /// The same scores of a few samples, one sample a column, in `tile`, which has that shape.
    /// A model that computes them so overrides this, and saves turning them twice.
    fn score_columns(
        &self,
        x: K::Batch<'_>,
        tile: &mut Matrix<f64>,
        workspace: &mut Workspace,
    ) -> Result<()> {
        let (classes, samples) = tile.shape();
        let mut scores = workspace.scratch().take::<f64>(samples, classes);
        self.scores(x, scores.as_mut_slice(), workspace)?;
        scores.widen_columns_into(tile.as_mut_slice(), samples);
        workspace.scratch().give(scores);
        Ok(())
    }
}
