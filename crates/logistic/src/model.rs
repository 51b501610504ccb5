//! The fitted model.

use phonara_core::{
    ByPrecision, Matrix, Model, Part, Persist, Result, Row, Rows, Workspace, either_precision,
};
use phonara_kernel::Expansion;

/// A fitted [`LogisticRegression`](crate::LogisticRegression) or [`Klr`](crate::Klr).
#[derive(Clone, Debug)]
pub struct LogisticModel {
    /// One function for each class. If there is one fewer, the last class has a score of zero.
    pub(crate) expansion: ByPrecision<Expansion<f32>, Expansion<f64>>,
    pub(crate) class_count: usize,
}

impl Model<Row> for LogisticModel {
    fn class_count(&self) -> usize {
        self.class_count
    }

    fn scores(&self, x: Rows<'_>, scores: &mut [f64], workspace: &mut Workspace) -> Result<()> {
        scores.chunks_mut(self.class_count).for_each(|row| row[self.class_count - 1] = 0.0);
        either_precision!(&self.expansion, expansion => expansion.evaluate(&x, scores, self.class_count, workspace))
    }

    fn score_columns(
        &self,
        x: Rows<'_>,
        tile: &mut Matrix<f64>,
        workspace: &mut Workspace,
    ) -> Result<()> {
        tile.row_mut(self.class_count - 1).fill(0.0);
        either_precision!(&self.expansion, expansion => expansion.evaluate_columns(&x, tile, workspace.scratch()))
    }
}

impl Persist for LogisticModel {
    fn store(&self) -> Result<Part> {
        Part::new("logistic")
            .with_setting("classes", &self.class_count)?
            .with_part("expansion", &self.expansion)
    }

    fn restore(part: &Part) -> Result<Self> {
        part.require_kind("logistic")?;
        let model =
            Self { expansion: part.part("expansion")?, class_count: part.setting("classes")? };
        let outputs = either_precision!(&model.expansion, expansion => expansion.outputs());
        part.require((outputs..=outputs + 1).contains(&model.class_count), "classes")?;
        Ok(model)
    }
}
