//! A model as a tree of settings and tensors, between its Rust type and its file.

use std::collections::BTreeMap;

use phonara_math::{Matrix, Real, all_finite};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{ByPrecision, Error, Result, either_precision};

/// A model or step that can be saved.
pub trait Persist: Sized {
    /// Describes it fully, with settings by value.
    ///
    /// # Errors
    /// If it holds code, such as a kernel of the caller's own.
    fn store(&self) -> Result<Part>;

    /// Rebuilds it.
    ///
    /// # Errors
    /// If the part is of another kind or is inconsistent. What loads must never panic later.
    fn restore(part: &Part) -> Result<Self>;
}

pub(crate) type Tensor = ByPrecision<Matrix<f32>, Matrix<f64>>;

/// One node of a saved model. Its accessors fail if an entry is missing or malformed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Part {
    kind: String,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    settings: BTreeMap<String, Value>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) parts: BTreeMap<String, Part>,
    #[serde(skip)]
    pub(crate) tensors: BTreeMap<String, Tensor>,
}

impl Part {
    /// An empty part. `kind` names the type that restores it.
    pub fn new(kind: &str) -> Self {
        Self {
            kind: kind.to_owned(),
            settings: BTreeMap::new(),
            parts: BTreeMap::new(),
            tensors: BTreeMap::new(),
        }
    }

    /// Adds a setting.
    pub fn with_setting(mut self, name: &str, value: &impl Serialize) -> Result<Self> {
        self.settings.insert(name.to_owned(), serde_json::to_value(value).map_err(Error::model)?);
        Ok(self)
    }

    /// Adds a matrix in its own precision.
    #[must_use]
    pub fn with_matrix<T: Real>(mut self, name: &str, matrix: &Matrix<T>) -> Self {
        let tensor = match size_of::<T>() {
            4 => Tensor::Single(matrix.cast()),
            _ => Tensor::Double(matrix.cast()),
        };
        self.tensors.insert(name.to_owned(), tensor);
        self
    }

    /// Adds a vector, as a matrix of one row.
    #[must_use]
    pub fn with_vector<T: Real>(self, name: &str, values: &[T]) -> Self {
        self.with_matrix(name, &Matrix::from_vec(1, values.len(), values.to_vec()))
    }

    /// Adds a nested model or step.
    pub fn with_part(mut self, name: &str, child: &impl Persist) -> Result<Self> {
        self.parts.insert(name.to_owned(), child.store()?);
        Ok(self)
    }

    /// Adds a nested model or step, if there is one.
    pub fn with_optional_part(self, name: &str, child: Option<&impl Persist>) -> Result<Self> {
        child.into_iter().try_fold(self, |part, child| part.with_part(name, child))
    }

    /// The name of the type that restores this part.
    pub fn kind(&self) -> &str {
        &self.kind
    }

    /// Fails unless the part is of this kind.
    pub fn require_kind(&self, kind: &str) -> Result<()> {
        if self.kind == kind {
            return Ok(());
        }
        Err(Error::model(format!("expected a {kind}, found a {}", self.kind)))
    }

    /// Fails, naming `what` as inconsistent, unless `condition` holds.
    pub fn require(&self, condition: bool, what: &str) -> Result<()> {
        if condition { Ok(()) } else { Err(self.bad(what)) }
    }

    fn bad(&self, name: &str) -> Error {
        Error::model(format!("the {} has missing or inconsistent {name}", self.kind))
    }

    /// A setting.
    pub fn setting<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        T::deserialize(self.settings.get(name).unwrap_or(&Value::Null)).map_err(|_| self.bad(name))
    }

    /// Whether the part computes in `f64`, which its first tensor, or else its first part, tells.
    fn is_double(&self) -> bool {
        match self.tensors.values().next() {
            Some(tensor) => matches!(tensor, Tensor::Double(_)),
            None => self.parts.values().next().is_some_and(Self::is_double),
        }
    }

    /// A finite, non-empty matrix with the given number of rows and columns, where they are given.
    pub fn matrix<T: Real>(
        &self,
        name: &str,
        rows: Option<usize>,
        columns: Option<usize>,
    ) -> Result<Matrix<T>> {
        let tensor = self.tensors.get(name).ok_or_else(|| self.bad(name))?;
        let matrix: Matrix<T> = either_precision!(tensor, matrix => matrix.cast());
        let fits =
            |wanted: Option<usize>, found| found > 0 && wanted.is_none_or(|wanted| wanted == found);
        let sound = fits(rows, matrix.nrows()) && fits(columns, matrix.ncols());
        self.require(sound && all_finite(matrix.as_slice()), name)?;
        Ok(matrix)
    }

    /// A finite, non-empty vector of the given length, where one is given.
    pub fn vector<T: Real>(&self, name: &str, len: Option<usize>) -> Result<Vec<T>> {
        Ok(self.matrix(name, Some(1), len)?.as_slice().to_vec())
    }

    /// A nested part as it is stored.
    pub fn child(&self, name: &str) -> Result<&Self> {
        self.parts.get(name).ok_or_else(|| self.bad(name))
    }

    /// A nested model or step.
    pub fn part<P: Persist>(&self, name: &str) -> Result<P> {
        P::restore(self.child(name)?)
    }

    /// A nested model or step that may be absent.
    pub fn optional_part<P: Persist>(&self, name: &str) -> Result<Option<P>> {
        self.parts.get(name).map(P::restore).transpose()
    }

    /// This part, or else the first one within it, that is of this kind.
    pub fn find(&self, kind: &str) -> Option<&Self> {
        if self.kind == kind {
            Some(self)
        } else {
            self.parts.values().find_map(|part| part.find(kind))
        }
    }

    /// The number of values in all tensors, nested ones included.
    pub fn parameter_count(&self) -> usize {
        let own =
            self.tensors.values().map(|tensor| either_precision!(tensor, m => m.as_slice().len()));
        own.chain(self.parts.values().map(Self::parameter_count)).sum()
    }
}

impl<Single: Persist, Double: Persist> Persist for ByPrecision<Single, Double> {
    fn store(&self) -> Result<Part> {
        either_precision!(self, value => value.store())
    }

    fn restore(part: &Part) -> Result<Self> {
        if part.is_double() {
            Double::restore(part).map(Self::Double)
        } else {
            Single::restore(part).map(Self::Single)
        }
    }
}

impl<P: Persist> Persist for Vec<P> {
    fn store(&self) -> Result<Part> {
        let add =
            |list: Part, (position, item): (usize, &P)| list.with_part(&position.to_string(), item);
        self.iter().enumerate().try_fold(Part::new("list"), add)
    }

    fn restore(part: &Part) -> Result<Self> {
        part.require_kind("list")?;
        (0..part.parts.len()).map(|position| part.part(&position.to_string())).collect()
    }
}
