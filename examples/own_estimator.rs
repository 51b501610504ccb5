//! A nearest-mean classifier. It sees class numbers and finite rows; phonara adds the rest.

use phonara::checks::{Promises, check_rows};
use phonara::prelude::*;
use phonara::{Context, Model, Part, Persist, Report, Result, Row, Targets};

#[derive(Clone)]
struct NearestMean;

struct Means(Matrix<f64>);

impl Estimator<Row> for NearestMean {
    type Model = Means;

    fn fit_classes(&self, x: Rows<'_>, y: &Targets, _: &Context<'_>) -> Result<(Means, Report)> {
        let (mut means, totals) = (Matrix::zeros(y.class_count, x.ncols()), y.class_totals());
        for (i, row) in x.to_matrix::<f64>().iter_rows().enumerate() {
            let (class, weight) = (y.classes[i], y.weights[i]);
            for (mean, value) in means.row_mut(class).iter_mut().zip(row) {
                *mean += value * weight / totals[class];
            }
        }
        Ok((Means(means), Report::default()))
    }
}

impl Model<Row> for Means {
    fn class_count(&self) -> usize {
        self.0.nrows()
    }

    fn scores(&self, x: Rows<'_>, scores: &mut [f64], _: &mut Workspace) -> Result<()> {
        x.require_width(self.0.ncols())?;
        for (row, scores) in x.to_matrix::<f64>().iter_rows().zip(scores.chunks_mut(self.0.nrows()))
        {
            for (mean, score) in self.0.iter_rows().zip(scores) {
                *score = row.iter().zip(mean).map(|(a, b)| -0.5 * (a - b).powi(2)).sum();
            }
        }
        Ok(())
    }
}

impl Persist for Means {
    fn store(&self) -> Result<Part> {
        Ok(Part::new("nearest_mean").with_matrix("means", &self.0))
    }

    fn restore(part: &Part) -> Result<Self> {
        part.require_kind("nearest_mean")?;
        part.matrix("means", None, None).map(Self)
    }
}

fn main() -> Result<()> {
    check_rows(&NearestMean, Promises::EXACT);
    let x = DMatrix::from_column_slice(4, 1, &[0.0, 1.0, 5.0, 6.0]);
    let model = pipeline![Standardize, NearestMean].fit(&x, &["low", "low", "high", "high"])?;
    println!("{:?}", model.predict(&x)?);
    Ok(())
}
