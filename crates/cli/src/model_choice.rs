//! The model that a command predicts with.

use std::path::PathBuf;

use phonara::Error;
use phonara::io::Reader;
use phonara::tasks::AnyClassifier;

use crate::failure::Failure;

#[derive(clap::Args)]
pub struct ModelChoice {
    /// A model file
    pub model: PathBuf,
    /// Class frequencies to assume: `uniform`, or a CSV with `label` and `prior` columns [default: those of training]
    #[arg(long, value_name = "FILE")]
    priors: Option<PathBuf>,
}

impl ModelChoice {
    pub fn load(&self, reader: &Reader) -> Result<AnyClassifier, Failure> {
        let classifier = phonara::load(&self.model)?;
        let Some(path) = &self.priors else { return Ok(classifier) };
        if classifier.model().speakers().is_some() {
            return Err(Failure::usage(
                "--priors does not apply to speakers, who are all equally likely",
            ));
        }
        let given = (path.as_os_str() != "uniform")
            .then(|| reader.values_by_label(path, "prior"))
            .transpose()?;
        let prior = |label: &String| match &given {
            Some(given) => {
                given.get(label).copied().filter(|&prior| prior > 0.0).ok_or_else(|| {
                    Error::data(format!("\"{label}\" has no positive prior")).in_file(path)
                })
            }
            None => Ok(1.0),
        };
        let priors = classifier.classes().iter().map(prior).collect::<Result<Vec<_>, _>>()?;
        Ok(classifier.with_priors(&priors)?)
    }
}
