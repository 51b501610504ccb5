//! Projection onto the directions that best separate classes.

use phonara_core::{
    Context, Error, Kind, Part, Persist, Result, Row, Rows, Scaler, Targets, Transform,
    Transformer, require,
};
use phonara_math::{
    Matrix, Real, ViewMut, add_gram, add_scaled, argmax, product, solve_lower,
    solve_lower_transposed, symmetric_eigen,
};

use crate::scatter::Scatter;

/// Fisher's linear discriminant analysis as a step from rows to shorter rows.
///
/// The directions solve `B v = λ W v`, for the between-class covariance `B` and the within-class
/// covariance `W`. The output has mean 0 and within-class variance 1.
#[derive(Clone, Debug)]
pub struct LdaProjection {
    /// The number of output columns.
    pub dimensions: usize,
    /// How far, from 0 to 1, `W` moves towards a multiple of the identity.
    pub shrinkage: f64,
}

impl LdaProjection {
    /// A projection to `dimensions` columns, without shrinkage.
    pub fn new(dimensions: usize) -> Self {
        Self { dimensions, shrinkage: 0.0 }
    }

    pub(crate) fn validate(&self, width: usize) -> Result<()> {
        require::within("projection dimensions", self.dimensions, 1..=width)?;
        require::within("shrinkage", self.shrinkage, 0.0..=1.0)
    }

    /// One direction in each column, the most discriminant first.
    pub(crate) fn directions(&self, scatter: &Scatter) -> Result<Matrix<f64>> {
        let factor = scatter.within_factor(self.shrinkage)?;
        let mut whitened = scatter.spread(&scatter.grand_mean()).t().to_matrix();
        solve_lower(factor.view(), whitened.view_mut());
        let mut between = Matrix::zeros(factor.nrows(), factor.nrows());
        add_gram(between.view_mut(), 1.0, whitened.view());
        let (_, mut vectors) = symmetric_eigen(between.view()).ok_or_else(|| {
            Error::Numerical("the discriminant directions did not converge".into())
        })?;
        solve_lower_transposed(factor.view(), vectors.view_mut().t());
        // An eigenvector's sign is arbitrary; fixing it makes nearly equal fits nearly equal.
        for vector in vectors.iter_rows_mut() {
            let sign = vector[argmax(&vector.iter().map(|v| v.abs()).collect::<Vec<_>>())].signum();
            vector.iter_mut().for_each(|value| *value *= sign);
        }
        Ok(vectors.t().columns(0..self.dimensions).to_matrix())
    }
}

impl Transformer<Row> for LdaProjection {
    type Fitted = Projection;

    fn fit_step(&self, x: &Rows<'_>, y: &Targets, _: &Context<'_>) -> Result<Projection> {
        self.validate(x.ncols())?;
        let scaler = Scaler::standardizing(x, &y.weights)?;
        let scatter = Scatter::of_rows(x, &scaler, y);
        Ok(Projection::new(scaler, self.directions(&scatter)?, &scatter.grand_mean()))
    }
}

/// A fitted affine map of rows or frames.
#[derive(Clone, Debug)]
pub struct Projection {
    scaler: Scaler,
    /// Input columns × output columns.
    directions: Matrix<f64>,
    offsets: Vec<f64>,
}

impl Projection {
    /// The map that sends the scaled row `mean` to the origin.
    pub(crate) fn new(scaler: Scaler, directions: Matrix<f64>, mean: &[f64]) -> Self {
        let mut offsets = vec![0.0; directions.ncols()];
        directions
            .iter_rows()
            .zip(mean)
            .for_each(|(row, mean)| add_scaled(&mut offsets, -mean, row));
        Self { scaler, directions, offsets }
    }

    /// The number of output columns.
    pub fn dimensions(&self) -> usize {
        self.offsets.len()
    }

    /// Projects rows, computing in `T`.
    ///
    /// # Errors
    /// If they have the wrong width.
    pub fn project<T: Real>(&self, x: &Rows<'_>) -> Result<Matrix<T>> {
        let (directions, width) = (self.directions.cast::<T>(), self.offsets.len());
        let offsets: Vec<T> = self.offsets.iter().map(|&offset| T::of(offset)).collect();
        self.scaler.map_blocks(x, width, |block, target, _| {
            product(
                ViewMut::row_major(target, block.nrows(), width),
                block.view(),
                directions.view(),
            );
            target.chunks_exact_mut(width).for_each(|row| add_scaled(row, T::one(), &offsets));
        })
    }
}

impl Transform<Row> for Projection {
    type Output = Row;

    fn apply<'a>(&self, x: <Row as Kind>::Batch<'a>, _: &Context<'_>) -> Result<Rows<'a>> {
        Ok(if x.is_double() {
            self.project::<f64>(&x)?.into()
        } else {
            self.project::<f32>(&x)?.into()
        })
    }
}

impl Persist for Projection {
    fn store(&self) -> Result<Part> {
        Part::new("projection")
            .with_matrix("directions", &self.directions)
            .with_vector("offsets", &self.offsets)
            .with_part("scaler", &self.scaler)
    }

    fn restore(part: &Part) -> Result<Self> {
        part.require_kind("projection")?;
        let scaler: Scaler = part.part("scaler")?;
        let directions = part.matrix("directions", Some(scaler.width()), None)?;
        Ok(Self { scaler, offsets: part.vector("offsets", Some(directions.ncols()))?, directions })
    }
}
