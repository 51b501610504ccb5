//! A fitted model with its labels.

use std::collections::BTreeMap;
use std::path::Path;

use nalgebra::DMatrix;
use phonara_math::{Matrix, all_finite, log_softmax, softmax};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::probabilities::{Scale, normalize_blocks};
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
    notes: BTreeMap<String, Value>,
    /// What other priors than those of training add to the scores. Empty if there are none.
    prior_shift: Vec<f64>,
}

impl<M, L> Classifier<M, L> {
    /// Joins a model with the label of each of its class numbers.
    pub fn new(model: M, classes: Vec<L>, report: Report) -> Self {
        Self { model, classes, report, notes: BTreeMap::new(), prior_shift: Vec::new() }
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

    /// The same labels and priors around another model.
    pub fn with_model<N>(&self, model: N) -> Classifier<N, L>
    where
        L: Clone,
    {
        Classifier {
            prior_shift: self.prior_shift.clone(),
            ..Classifier::new(model, self.classes.clone(), self.report.clone())
        }
    }

    /// The model and its labels, for changing both together. The priors become equal.
    pub fn parts_mut(&mut self) -> (&mut M, &mut Vec<L>) {
        (self.report.priors, self.prior_shift) = Default::default();
        (&mut self.model, &mut self.classes)
    }

    /// Something that was noted about the training data, such as the names of its columns.
    pub fn note<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        T::deserialize(self.notes.get(name)?).ok()
    }

    /// Notes something about the training data, which is saved with the model.
    pub fn with_note(mut self, name: &str, value: &impl Serialize) -> Result<Self> {
        self.notes.insert(name.to_owned(), serde_json::to_value(value).map_err(Error::model)?);
        Ok(self)
    }

    /// The share of each class in training, which the probabilities assume.
    fn training_priors(&self) -> Vec<f64> {
        let known = self.report.priors.len() == self.classes.len();
        if known {
            self.report.priors.clone()
        } else {
            vec![1.0 / self.classes.len() as f64; self.classes.len()]
        }
    }

    /// Makes predictions assume these class frequencies, in the order of `classes()`, instead of
    /// those of training. Equal ones undo an imbalance.
    ///
    /// # Errors
    /// Unless there is one positive number for each class.
    pub fn with_priors(self, priors: &[f64]) -> Result<Self> {
        require::count("priors", self.classes.len(), priors.len())?;
        priors.iter().try_for_each(|&prior| require::positive("prior", prior))?;
        Ok(Self {
            prior_shift: priors
                .iter()
                .zip(self.training_priors())
                .map(|(new, old)| (new / old).ln())
                .collect(),
            ..self
        })
    }

    /// `ln p(class | x) − ln p(class)`, which is `ln p(x | class)` up to a constant for each sample.
    /// A decoder with its own language model wants these.
    pub fn predict_scaled_log_likelihoods<K: Kind, X: Samples<K> + ?Sized>(
        &self,
        x: &X,
    ) -> Result<DMatrix<f64>>
    where
        M: Model<K>,
    {
        let shifted =
            |(class, prior): (usize, f64)| prior.ln() + self.prior_shift.get(class).unwrap_or(&0.0);
        let mut log_priors: Vec<f64> =
            self.training_priors().into_iter().enumerate().map(shifted).collect();
        log_softmax(&mut log_priors, self.classes.len());
        Ok(self.predict_log_proba(x)?.map_with_location(|_, class, log| log - log_priors[class]))
    }

    /// The most probable label of each sample.
    pub fn predict<K: Kind, X: Samples<K> + ?Sized>(&self, x: &X) -> Result<Vec<L>>
    where
        M: Model<K>,
        L: Clone,
    {
        let probabilities = self.predict_proba(x)?;
        let mut best = vec![(0, f64::NEG_INFINITY); probabilities.nrows()];
        for (class, column) in probabilities.column_iter().enumerate() {
            best.iter_mut()
                .zip(&column)
                .for_each(|(best, &p)| *best = if p > best.1 { (class, p) } else { *best });
        }
        Ok(best.into_iter().map(|(class, _)| self.classes[class].clone()).collect())
    }

    /// One row for each sample; column `j` is the probability of `classes()[j]`.
    pub fn predict_proba<K: Kind, X: Samples<K> + ?Sized>(&self, x: &X) -> Result<DMatrix<f64>>
    where
        M: Model<K>,
    {
        self.normalized(x.batch(), Scale::Linear)
    }

    /// The natural logarithm of [`predict_proba`](Self::predict_proba), finite even where that is 0.
    pub fn predict_log_proba<K: Kind, X: Samples<K> + ?Sized>(&self, x: &X) -> Result<DMatrix<f64>>
    where
        M: Model<K>,
    {
        self.normalized(x.batch(), Scale::Logarithmic)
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
        self.scorer().score(x.batch(), probabilities, workspace)?;
        let classes = self.classes.len();
        workspace.for_each_block(probabilities, classes, |_, block, _| softmax(block, classes));
        Ok(())
    }

    fn normalized<K: Kind>(&self, x: K::Batch<'_>, scale: Scale) -> Result<DMatrix<f64>>
    where
        M: Model<K>,
    {
        let (samples, classes, scorer) = (K::count(&x), self.classes.len(), self.scorer());
        if samples > 0 && K::range(&x, 0..0).is_some() {
            // A range of rows stays in the cache from its check to its probabilities.
            return normalize_blocks(samples, classes, scale, |rows, tile, workspace| {
                let range = K::range(&x, rows.clone()).expect("every range costs the same");
                scorer.score_columns(range, rows.start, tile, workspace)
            });
        }
        let mut all = Matrix::zeros(samples, classes);
        scorer.score(x, all.as_mut_slice(), &mut Workspace::threaded())?;
        normalize_blocks(samples, classes, scale, |rows, tile, _| {
            tile.view_mut().copy_from(all.view().rows(rows).t());
            Ok(())
        })
    }

    fn scorer(&self) -> Scorer<'_, M> {
        Scorer { model: &self.model, classes: self.classes.len(), prior_shift: &self.prior_shift }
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
            notes: self.notes.clone(),
            prior_shift: self.prior_shift.clone(),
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
            notes: file.notes.clone(),
            prior_shift: file.prior_shift.clone(),
        })
    }
}

/// A classifier without its labels, which threads need not be able to share.
struct Scorer<'a, M> {
    model: &'a M,
    classes: usize,
    prior_shift: &'a [f64],
}

impl<M> Scorer<'_, M> {
    /// Checks the samples, and writes their finite scores under the chosen priors.
    fn score<K: Kind>(
        &self,
        x: K::Batch<'_>,
        scores: &mut [f64],
        workspace: &mut Workspace,
    ) -> Result<()>
    where
        M: Model<K>,
    {
        let classes = self.classes;
        require::count("classes in the model", classes, self.model.class_count())?;
        require::count("output values", K::count(&x) * classes, scores.len())?;
        K::validate(&x)?;
        self.model.scores(x, scores, workspace)?;
        if self.prior_shift.len() == classes {
            scores
                .chunks_mut(classes)
                .for_each(|row| phonara_math::add_scaled(row, 1.0, self.prior_shift));
        }
        if all_finite(scores) {
            return Ok(());
        }
        Err(too_large(scores.iter().position(|score| !score.is_finite()).unwrap_or(0) / classes))
    }

    /// The same for the samples from `first` on of a longer batch, one sample a column.
    fn score_columns<K: Kind>(
        &self,
        x: K::Batch<'_>,
        first: usize,
        tile: &mut Matrix<f64>,
        workspace: &mut Workspace,
    ) -> Result<()>
    where
        M: Model<K>,
    {
        require::count("classes in the model", self.classes, self.model.class_count())?;
        K::validate(&x).map_err(|error| match error {
            Error::NotFinite { row, column, value } => {
                Error::NotFinite { row: first + row, column, value }
            }
            other => other,
        })?;
        self.model.score_columns(x, tile, workspace)?;
        if self.prior_shift.len() == self.classes {
            tile.add_to_rows(self.prior_shift);
        }
        if all_finite(tile.as_slice()) {
            return Ok(());
        }
        let is_spoiled = |&sample: &usize| tile.iter_rows().any(|row| !row[sample].is_finite());
        Err(too_large(first + (0..tile.ncols()).find(is_spoiled).unwrap_or(0)))
    }
}

fn too_large(sample: usize) -> Error {
    Error::data(format!("sample {sample} has values too large for this model"))
}
