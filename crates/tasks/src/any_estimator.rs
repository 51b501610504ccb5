//! Choosing an algorithm at run time.

use std::sync::Arc;

use phonara_core::{Context, Estimator, Persist, Report, Result, Targets};

use crate::{AnyModel, Input, InputKind};

type Fit = dyn Fn(Input<'_>, &Targets, &Context<'_>) -> Result<(AnyModel, Report)> + Send + Sync;

/// Any built-in estimator or pipeline behind one type. The kind of its input is checked when it
/// is fitted.
#[derive(Clone)]
pub struct AnyEstimator(Arc<Fit>);

impl AnyEstimator {
    /// Hides the type of an estimator of samples of kind `K`.
    pub fn new<K: InputKind>(
        estimator: impl Estimator<K, Model: Persist> + Send + 'static,
    ) -> Self {
        Self(Arc::new(move |input, y, context| {
            let (model, report) = estimator.fit_classes(K::unwrap(input)?, y, context)?;
            Ok((AnyModel::restore(&model.store()?)?, report))
        }))
    }

    /// Uses this estimator for rows, and `sequences` for sequences.
    #[must_use]
    pub fn or_for_sequences(self, sequences: Self) -> Self {
        Self(Arc::new(move |input, y, context| {
            (if matches!(input, Input::Sequences(_)) { &sequences.0 } else { &self.0 })(
                input, y, context,
            )
        }))
    }
}

impl<K: InputKind> Estimator<K> for AnyEstimator {
    type Model = AnyModel;

    fn fit_classes(
        &self,
        x: K::Batch<'_>,
        y: &Targets,
        context: &Context<'_>,
    ) -> Result<(AnyModel, Report)> {
        self.0(K::wrap(x), y, context)
    }
}
