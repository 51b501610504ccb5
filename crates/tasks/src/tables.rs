//! The default model of a table of features.

use phonara_core::calibration::HeldOut;
use phonara_core::splits::inner_folds;
use phonara_core::{Context, Estimator, Persist, Report, Result, Row, Rows, Scaler, Targets};
use phonara_coupling::OneVsOne;
use phonara_logistic::Klr;

use crate::AnyModel;

/// Pairwise models are tried on tables of at most this many rows and classes.
const SMALL: (usize, usize) = (1500, 20);

/// [`Klr`] that tunes itself. On a small table, where tuning has little to go on, untuned
/// one-versus-one KLR is tried on the same folds, and used if it does better.
#[derive(Clone, Debug, Default)]
pub struct Tables {
    /// The seed of every random choice.
    pub seed: u64,
}

/// The best model of a table.
pub fn recommended() -> Tables {
    Tables::default()
}

impl Estimator<Row> for Tables {
    type Model = AnyModel;

    fn fit_classes(
        &self,
        x: Rows<'_>,
        y: &Targets,
        context: &Context<'_>,
    ) -> Result<(AnyModel, Report)> {
        let klr = Klr::rbf().seed(self.seed);
        let (tuned, report) = klr.fit_classes(x.clone(), y, context)?;
        let is_small = x.nrows() <= SMALL.0 && (3..=SMALL.1).contains(&y.class_count);
        if let Some(&tuned_loss) = report.details.get("held_out_loss").filter(|_| is_small) {
            // Ranking takes neither double precision nor a tight optimum.
            let scaled =
                Rows::from(Scaler::standardizing(&x, &y.weights)?.gather::<f32>(&x, 0..x.nrows()));
            let (rough, folds) = (
                OneVsOne::new(klr.clone().tolerance(1e-2)),
                inner_folds(y, 5, usize::MAX, self.seed),
            );
            let loss = HeldOut::cross::<Row, _>(&scaled, y, &folds, |x, y| {
                Ok(rough.fit_classes(x, y, &context.quiet())?.0)
            })?
            .log_loss(1.0);
            if loss < tuned_loss {
                // As for a tuned model, the penalty is too rough a choice to deserve more digits.
                let (model, report) =
                    OneVsOne::new(klr.tolerance(2e-4)).fit_classes(x, y, context)?;
                let count = phonara_core::Contest::pairs(y.class_count).count();
                return Ok((
                    AnyModel::restore(&model.store()?)?,
                    report.with("held_out_loss", loss).with("pairs", count as f64),
                ));
            }
        }
        Ok((AnyModel::restore(&tuned.store()?)?, report))
    }
}
