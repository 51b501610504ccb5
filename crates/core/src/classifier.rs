//! A fitted model with its labels.

use std::path::Path;

use nalgebra::DMatrix;
use phonara_math::{Matrix, ViewMut, all_finite, argmax, log_softmax, softmax};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Kind, Model, ModelFile, Persist, Report, Result, Samples, Workspace, require};

/// An immutable fitted model that answers in the caller's labels.
///
/// Every prediction fails, naming the row or recording, if a value is not finite or the input
/// does not have the shape that the model was fitted on.
#[derive(Clone, Debug)]
pub struct Classifier<M, L> {
    model: M,
    classes: Vec<L>,
    report: Report,
    column_names: Option<Vec<String>>,
}

impl<M, L> Classifier<M, L> {
    /// Joins a model with the label of each of its class numbers.
    pub fn new(model: M, classes: Vec<L>, report: Report) -> Self {
        Self { model, classes, report, column_names: None }
    }

    /// The labels, in the order of the probability columns.
    pub fn classes(&self) -> &[L] {
        &self.classes
    }

    /// How the fit went.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// The model within.
    pub fn model(&self) -> &M {
        &self.model
    }

    /// The model and its labels, for changing both together.
    pub fn parts_mut(&mut self) -> (&mut M, &mut Vec<L>) {
        (&mut self.model, &mut self.classes)
    }

    /// The names of the input columns, if they were recorded.
    pub fn column_names(&self) -> Option<&[String]> {
        self.column_names.as_deref()
    }

    /// Records the names of the input columns, by which tables are matched at prediction time.
    #[must_use]
    pub fn with_column_names(self, column_names: Option<Vec<String>>) -> Self {
        Self { column_names, ..self }
    }

    /// The most probable label of each sample.
    pub fn predict<K: Kind, X: Samples<K> + ?Sized>(&self, x: &X) -> Result<Vec<L>>
    where
        M: Model<K>,
        L: Clone,
    {
        let probabilities = self.normalized(x.batch(), softmax)?;
        Ok(probabilities.iter_rows().map(|row| self.classes[argmax(row)].clone()).collect())
    }

    /// One row for each sample; column `j` is the probability of `classes()[j]`.
    pub fn predict_proba<K: Kind, X: Samples<K> + ?Sized>(&self, x: &X) -> Result<DMatrix<f64>>
    where
        M: Model<K>,
    {
        self.normalized(x.batch(), softmax).map(|rows| to_nalgebra(&rows))
    }

    /// The natural logarithm of [`predict_proba`](Self::predict_proba), finite even where that is 0.
    pub fn predict_log_proba<K: Kind, X: Samples<K> + ?Sized>(&self, x: &X) -> Result<DMatrix<f64>>
    where
        M: Model<K>,
    {
        self.normalized(x.batch(), log_softmax).map(|rows| to_nalgebra(&rows))
    }

    /// Writes the probabilities of one sample after another to `probabilities`.
    ///
    /// For rows, a call with a used [`Workspace::new`] allocates nothing and starts no thread.
    pub fn predict_proba_into<K: Kind, X: Samples<K> + ?Sized>(
        &self,
        x: &X,
        probabilities: &mut [f64],
        workspace: &mut Workspace,
    ) -> Result<()>
    where
        M: Model<K>,
    {
        self.normalize_into(x.batch(), probabilities, workspace, softmax)
    }

    fn normalized<K: Kind>(&self, x: K::Batch<'_>, normalize: Normalize) -> Result<Matrix<f64>>
    where
        M: Model<K>,
    {
        let mut output = Matrix::zeros(K::count(&x), self.classes.len());
        self.normalize_into(x, output.as_mut_slice(), &mut Workspace::threaded(), normalize)?;
        Ok(output)
    }

    fn normalize_into<K: Kind>(
        &self,
        x: K::Batch<'_>,
        output: &mut [f64],
        workspace: &mut Workspace,
        normalize: Normalize,
    ) -> Result<()>
    where
        M: Model<K>,
    {
        let classes = self.classes.len();
        require::count("classes in the model", classes, self.model.class_count())?;
        require::count("output values", K::count(&x) * classes, output.len())?;
        K::validate(&x)?;
        self.model.scores(x, output, workspace)?;
        finish(output, classes, workspace, normalize)
    }

    /// Saves the whole pipeline, replacing `path` in one step or not at all.
    ///
    /// # Errors
    /// If the file cannot be written, or the model holds a kernel of the caller's own.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()>
    where
        M: Persist,
        L: Serialize,
    {
        self.to_model_file()?.write(path.as_ref())
    }

    /// What [`save`](Self::save) writes.
    pub fn to_model_file(&self) -> Result<ModelFile>
    where
        M: Persist,
        L: Serialize,
    {
        let classes = self.classes.iter().map(serde_json::to_value).collect::<Result<_, _>>();
        Ok(ModelFile {
            classes: classes.map_err(Error::model)?,
            column_names: self.column_names.clone(),
            report: self.report.clone(),
            model: self.model.store()?,
        })
    }

    /// Loads a model of a known type.
    ///
    /// # Errors
    /// If the file is missing, damaged, too new, or holds another model or label type.
    pub fn load(path: impl AsRef<Path>) -> Result<Self>
    where
        M: Persist,
        L: DeserializeOwned,
    {
        Self::from_model_file(&ModelFile::read(path.as_ref())?).map_err(|error| error.in_file(path))
    }

    /// The reverse of [`to_model_file`](Self::to_model_file).
    pub fn from_model_file(file: &ModelFile) -> Result<Self>
    where
        M: Persist,
        L: DeserializeOwned,
    {
        let classes = file.classes.iter().map(L::deserialize).collect::<Result<_, _>>();
        Ok(Self {
            model: M::restore(&file.model)?,
            classes: classes
                .map_err(|error| Error::model(format!("labels of another type: {error}")))?,
            report: file.report.clone(),
            column_names: file.column_names.clone(),
        })
    }
}

type Normalize = fn(&mut [f64], usize);

fn finish(
    scores: &mut [f64],
    classes: usize,
    workspace: &mut Workspace,
    normalize: Normalize,
) -> Result<()> {
    if !all_finite(scores) {
        let sample = scores.iter().position(|score| !score.is_finite()).unwrap_or(0) / classes;
        return Err(Error::data(format!("sample {sample} has values too large for this model")));
    }
    workspace.for_each_block(scores, classes, |_, block, _| normalize(block, classes));
    Ok(())
}

fn to_nalgebra(rows: &Matrix<f64>) -> DMatrix<f64> {
    let mut output = DMatrix::zeros(rows.nrows(), rows.ncols());
    // Transposing a block at a time keeps both sides in the cache.
    for block in phonara_math::parallel::blocks(rows.nrows(), 256) {
        let target = ViewMut::row_major(output.as_mut_slice(), rows.ncols(), rows.nrows());
        target.t().rows(block.clone()).copy_from(rows.view().rows(block));
    }
    output
}
