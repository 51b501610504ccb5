//! The training options.

mod builder;
mod names;

use std::path::{Path, PathBuf};

use bytesize::ByteSize;
use clap::{Args, Parser};
use phonara::FitOptions;
use phonara::io::Reader;
use phonara::tasks::AnyEstimator;

use self::builder::Builder;
pub use self::names::TaskName;
use self::names::{
    CouplingName, FrontEndName, KernelName, ModelName, SchemeName, SelectionName, SolverName,
    name_of,
};
use crate::data::Data;
use crate::failure::Failure;

/// The options that make sense for several models at once.
#[derive(Args, Clone, Default)]
pub struct Shared {
    /// Recordings of other speakers, which show what strangers sound like
    #[arg(long, value_name = "DATA")]
    pub background: Option<PathBuf>,
    /// Use the columns as they are
    #[arg(long)]
    no_standardize: bool,
    /// Keep the model's own probabilities
    #[arg(long)]
    no_calibration: bool,
    /// Working memory beside the data, such as 2GiB [default: 1GiB]
    #[arg(long, value_name = "SIZE")]
    memory: Option<ByteSize>,
    /// The seed of every random choice
    #[arg(long, default_value_t)]
    pub seed: u64,
}

impl Shared {
    fn memory(&self) -> Option<usize> {
        self.memory.map(|memory| memory.as_u64().try_into().unwrap_or(usize::MAX))
    }

    /// Reads training data. A table beyond the memory budget stays on disk.
    pub fn read(&self, task: TaskName, path: &Path, reader: &Reader) -> phonara::Result<Data> {
        Data::read(task.into(), path, &Reader { memory: self.memory(), ..reader.clone() })
    }
}

#[derive(Parser, Clone, Default)]
#[command(next_help_heading = "Training", allow_negative_numbers = true)]
pub struct Recipe {
    /// The classifier [default: the task's best]
    #[arg(long)]
    model: Option<ModelName>,
    /// The features of phones [default: context for learned landmarks, otherwise paper]
    #[arg(long)]
    front_end: Option<FrontEndName>,
    /// The kernel [default: rbf]
    #[arg(long)]
    kernel: Option<KernelName>,
    /// The kernel's inverse squared width, after standardisation [default: from the data]
    #[arg(long)]
    gamma: Option<f64>,
    /// The degree of the polynomial kernel [default: 3]
    #[arg(long)]
    degree: Option<u32>,
    /// The weight of the L2 penalty of logistic regression, which is 1/C
    #[arg(long)]
    penalty: Option<f64>,
    /// The C of the support vector machine
    #[arg(long)]
    cost: Option<f64>,
    /// The most landmarks of a kernel model
    #[arg(long, value_name = "N")]
    landmarks: Option<usize>,
    /// The most dimensions of the metric of learned landmarks
    #[arg(long, value_name = "N")]
    rank: Option<usize>,
    /// How landmarks are chosen [default: learned for phones, otherwise kmeans]
    #[arg(long)]
    selection: Option<SelectionName>,
    /// The solver of logistic regression
    #[arg(long)]
    solver: Option<SolverName>,
    /// Fix the last class's score at zero and penalise the intercepts, as the KLR paper does
    #[arg(long, num_args = 0, default_missing_value = "true")]
    reference_class: Option<bool>,
    /// How many classes are handled [default: multinomial; ovo for svm]
    #[arg(long)]
    scheme: Option<SchemeName>,
    /// How pairwise results become probabilities [default: price; wu-lin-weng for svm]
    #[arg(long)]
    coupling: Option<CouplingName>,
    /// Give every class the same total weight
    #[arg(long, num_args = 0, default_missing_value = "true")]
    balance: Option<bool>,
    /// How far, from 0 to 1, LDA's covariance moves towards the identity
    #[arg(long)]
    shrinkage: Option<f64>,
    /// Neighbours that vote [default: 5]
    #[arg(long, value_name = "N")]
    neighbors: Option<usize>,
    /// Gaussians in each mixture
    #[arg(long, value_name = "N")]
    components: Option<usize>,
    /// The sizes of the hidden layers, such as 256,256
    #[arg(long, value_delimiter = ',', value_name = "SIZES")]
    hidden: Option<Vec<usize>>,
    /// Passes over the data, without early stopping
    #[arg(long, value_name = "N")]
    epochs: Option<usize>,
    /// Samples in each gradient step
    #[arg(long, value_name = "N")]
    batch_size: Option<usize>,
    /// The share of impostors that verification may accept [default: 0.01]
    #[arg(long, value_name = "RATE")]
    false_accept: Option<f64>,
    /// The most iterations of the solver
    #[arg(long, value_name = "N")]
    max_iterations: Option<usize>,
    /// The solver stops when what is left to gain is below this
    #[arg(long)]
    tolerance: Option<f64>,
    #[command(flatten)]
    pub shared: Shared,
}

impl Recipe {
    /// The recipe of some fixed command-line options.
    pub fn with_options(options: &str, shared: &Shared) -> Self {
        Self {
            shared: shared.clone(),
            ..Self::parse_from(["phonara"].into_iter().chain(options.split_whitespace()))
        }
    }

    /// The estimator for a task. An option that it has no use for is a usage error.
    pub fn estimator(&self, task: TaskName, reader: &Reader) -> Result<AnyEstimator, Failure> {
        let builder = Builder::new(self.clone());
        let model = self.model.unwrap_or(task.default_model());
        let estimator = match task {
            TaskName::Phones => builder.phones(model),
            TaskName::Speakers => builder.speakers(model, reader)?,
            TaskName::Voice => builder.voice(model),
            TaskName::Table => builder.table(model),
        };
        let (model, task) = (name_of(model), name_of(task));
        let estimator = estimator.ok_or_else(|| {
            Failure::usage(format!("the model {model} does not fit the task {task}"))
        })?;
        match builder.unused().first_given() {
            Some(option) => Err(Failure::usage(format!(
                "--{} does not apply to {task} with the model {model} and these options",
                option.replace('_', "-")
            ))),
            None => Ok(estimator),
        }
    }

    fn first_given(&self) -> Option<&'static str> {
        macro_rules! first_of {
            ($($option:ident)*) => { None$(.or(self.$option.is_some().then_some(stringify!($option))))* };
        }
        let first = first_of!(
            front_end kernel gamma degree penalty cost landmarks rank selection solver reference_class scheme coupling balance
            shrinkage neighbors components hidden epochs batch_size false_accept max_iterations tolerance
        );
        first.or(self.shared.background.is_some().then_some("background"))
    }

    pub fn fit_options<'a>(&self, data: &Data) -> FitOptions<'a> {
        let mut options = FitOptions::new();
        if let Some(groups) = data.groups() {
            options = options.groups(&groups);
        }
        if let Some(memory) = self.shared.memory() {
            options = options.memory(memory);
        }
        options
    }
}
