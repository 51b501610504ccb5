//! The model file: safetensors, with one JSON manifest in its metadata.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::Read;
use std::path::Path;

use phonara_math::{Matrix, Real};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::part::Tensor;
use crate::{Error, Part, Report, Result, either_precision, files};

/// The version of the model file that this build writes.
pub const FORMAT_VERSION: u64 = 1;

/// The only metadata key: safetensors would write several in random order.
const MANIFEST_KEY: &str = "phonara";

/// The upper half of the header's length, and the start of the header.
const SIGNATURE: &[u8] = b"\0\0\0\0{\"";
/// The most levels of parts within parts. A pipeline has one for each step.
const MAX_DEPTH: usize = 48;

fn require_shallow(part: &Part, depth: usize) -> Result<()> {
    if depth > MAX_DEPTH {
        return Err(too_deep());
    }
    part.parts.values().try_for_each(|child| require_shallow(child, depth + 1))
}

fn too_deep() -> Error {
    Error::model(format!("its parts are nested beyond the limit of {MAX_DEPTH} levels"))
}

/// The contents of a model file, whatever algorithm it holds.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ModelFile {
    /// The labels, in the order of the probability columns.
    pub classes: Vec<Value>,
    /// What was noted about the training data.
    pub notes: BTreeMap<String, Value>,
    /// What other priors than those of training add to the scores, or nothing.
    pub prior_shift: Vec<f64>,
    /// How the fit went.
    pub report: Report,
    /// The whole pipeline.
    pub model: Part,
}

impl ModelFile {
    /// Whether `path` is named like a model file or starts like one.
    pub fn recognizes(path: &Path) -> bool {
        let mut start = [0; 10];
        let is_read = path.is_file()
            && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok();
        path.extension().is_some_and(|extension| extension == "safetensors")
            || (is_read && start.ends_with(SIGNATURE))
    }

    /// Reads and verifies a file.
    ///
    /// # Errors
    /// If it is missing, is not a model file, is damaged or has a newer format.
    pub fn read(path: &Path) -> Result<Self> {
        let read = || {
            let (mut file, mut bytes) = (File::open(path)?, Vec::new());
            (&file).take(10).read_to_end(&mut bytes)?;
            // Something else, which may be huge, is refused by its start alone.
            if bytes.ends_with(SIGNATURE) {
                file.read_to_end(&mut bytes)?;
            }
            Self::from_bytes(&bytes)
        };
        read().map_err(|error| error.in_file(path))
    }

    /// Replaces `path` in one step, or not at all.
    pub fn write(&self, path: &Path) -> Result<()> {
        let bytes = self.to_bytes()?;
        files::replace(path, |file| Ok(std::io::Write::write_all(file, &bytes)?))
    }

    /// The bytes of the file.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        require_shallow(&self.model, 1)?;
        let mut tensors = BTreeMap::new();
        collect_tensors(&self.model, "", &mut tensors)?;
        let contents = serde_json::to_value(self).map_err(Error::model)?;
        let checksum = checksum(&contents, &tensors);
        let manifest =
            json!({ "format": FORMAT_VERSION, "checksum": checksum, "contents": contents });
        let metadata = HashMap::from([(MANIFEST_KEY.to_owned(), canonical(&manifest))]);
        safetensors::serialize(tensors, Some(metadata)).map_err(Error::model)
    }

    /// Parses and verifies the bytes of a file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let damaged = |error| {
            Error::model(format!("the file is truncated, damaged or not a model ({error})"))
        };
        let (_, header) = SafeTensors::read_metadata(bytes).map_err(damaged)?;
        let manifest = header.metadata().as_ref().and_then(|entries| entries.get(MANIFEST_KEY));
        let manifest =
            manifest.ok_or_else(|| Error::model("this safetensors file is not a phonara model"))?;
        let altered = || Error::model("the file is damaged or was altered: its checksum is wrong");
        let manifest: Value = serde_json::from_str(manifest).map_err(|error| {
            if error.to_string().starts_with("recursion") { too_deep() } else { altered() }
        })?;
        match manifest["format"].as_u64() {
            Some(FORMAT_VERSION) => {}
            Some(newer) if newer > FORMAT_VERSION => {
                return Err(Error::model(format!(
                    "it has format version {newer}, and this phonara reads up to {FORMAT_VERSION}; upgrade phonara"
                )));
            }
            _ => return Err(altered()),
        }
        let tensors =
            SafeTensors::deserialize(bytes).map_err(damaged)?.tensors().into_iter().collect();
        if manifest["checksum"] != checksum(&manifest["contents"], &tensors) {
            return Err(altered());
        }
        let mut file = Self::deserialize(&manifest["contents"]).map_err(Error::model)?;
        require_shallow(&file.model, 1)?;
        file.model.require(!file.classes.is_empty(), "labels")?;
        for (name, view) in &tensors {
            attach_tensor(&mut file.model, name, view)
                .ok_or_else(|| Error::model(format!("unexpected tensor {name}")))?;
        }
        Ok(file)
    }
}

type Tensors<'a> = BTreeMap<String, TensorView<'a>>;

/// JSON with sorted keys, even if another crate in the build makes serde_json keep their order.
fn canonical(value: &Value) -> String {
    let mut sorted = value.clone();
    sorted.sort_all_objects();
    sorted.to_string()
}

/// CRC-32 of the manifest's contents and of each tensor's name, type, shape and bytes.
fn checksum(contents: &Value, tensors: &Tensors<'_>) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(canonical(contents).as_bytes());
    for (name, view) in tensors {
        hasher.update(json!([name, view.dtype(), view.shape()]).to_string().as_bytes());
        hasher.update(view.data());
    }
    hasher.finalize()
}

fn collect_tensors<'a>(part: &'a Part, prefix: &str, tensors: &mut Tensors<'a>) -> Result<()> {
    for (name, tensor) in &part.tensors {
        if !either_precision!(tensor, m => phonara_math::all_finite(m.as_slice())) {
            return Err(Error::Numerical(format!("{prefix}{name} is not finite")));
        }
        let dtype = if matches!(tensor, Tensor::Single(_)) { Dtype::F32 } else { Dtype::F64 };
        let view = either_precision!(tensor, m => {
            TensorView::new(dtype, vec![m.nrows(), m.ncols()], bytemuck::cast_slice(m.as_slice()))
        });
        tensors.insert(format!("{prefix}{name}"), view.map_err(Error::model)?);
    }
    part.parts
        .iter()
        .try_for_each(|(name, child)| collect_tensors(child, &format!("{prefix}{name}."), tensors))
}

fn attach_tensor(part: &mut Part, path: &str, view: &TensorView<'_>) -> Option<()> {
    fn matrix<T: Real>(view: &TensorView<'_>) -> Option<Matrix<T>> {
        let &[rows, columns] = view.shape() else { return None };
        let mut matrix = Matrix::zeros(rows, columns);
        bytemuck::cast_slice_mut(matrix.as_mut_slice()).copy_from_slice(view.data());
        Some(matrix)
    }
    if let Some((child, rest)) = path.split_once('.') {
        return attach_tensor(part.parts.get_mut(child)?, rest, view);
    }
    let tensor = match view.dtype() {
        Dtype::F32 => Tensor::Single(matrix(view)?),
        Dtype::F64 => Tensor::Double(matrix(view)?),
        _ => return None,
    };
    part.tensors.insert(path.to_owned(), tensor);
    Some(())
}
