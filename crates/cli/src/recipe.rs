//! From training options to an estimator.

use std::cell::RefCell;
use std::path::PathBuf;

use bytesize::ByteSize;
use clap::{Args, ValueEnum};
use phonara::Row;
use phonara::io::Reader;
use phonara::prelude::*;
use phonara::tasks::speakers::Method;
use phonara::tasks::{AnyEstimator, InputKind, Task};

use crate::data::Data;
use crate::failure::Failure;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum TaskName {
    /// Segments of recordings, from the label file beside each
    Phones,
    /// Who speaks in each recording
    Speakers,
    /// Rows or sequences of features
    Table,
}

impl From<TaskName> for Task {
    fn from(name: TaskName) -> Self {
        match name {
            TaskName::Phones => Self::Phones,
            TaskName::Speakers => Self::Speakers,
            TaskName::Table => Self::Table,
        }
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum ModelName {
    /// Kernel logistic regression
    Klr,
    /// Linear logistic regression
    Lr,
    /// One Gaussian mixture for each class
    Gmm,
    /// Speakers adapted from a background mixture
    Ubm,
    /// Multilayer perceptron
    Mlp,
    /// Speakers by `ubm` and `mlp`, fused
    Hybrid,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum KernelName {
    Rbf,
    Linear,
    Poly,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum SelectionName {
    Random,
    Kmeans,
}

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Training", allow_negative_numbers = true)]
pub struct Recipe {
    /// The classifier [default: the task's best]
    #[arg(long)]
    model: Option<ModelName>,
    /// The kernel [default: rbf]
    #[arg(long)]
    kernel: Option<KernelName>,
    /// The kernel's inverse squared width, after standardisation [default: from the data]
    #[arg(long)]
    gamma: Option<f64>,
    /// The degree of the polynomial kernel [default: 3]
    #[arg(long)]
    degree: Option<u32>,
    /// The weight of the L2 penalty, which is 1/C
    #[arg(long)]
    penalty: Option<f64>,
    /// The most landmarks of a kernel model
    #[arg(long, value_name = "N")]
    landmarks: Option<usize>,
    /// How landmarks are chosen
    #[arg(long)]
    selection: Option<SelectionName>,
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
    /// Recordings of other speakers, which show what strangers sound like
    #[arg(long, value_name = "DATA")]
    pub background: Option<PathBuf>,
    /// The share of impostors that verification may accept [default: 0.01]
    #[arg(long, value_name = "RATE")]
    false_accept: Option<f64>,
    /// The most iterations of the solver
    #[arg(long, value_name = "N")]
    max_iterations: Option<usize>,
    /// The solver stops when a step promises less than this fraction of the objective
    #[arg(long)]
    tolerance: Option<f64>,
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
    seed: u64,
}

/// Applies each option that was given to the setter of the same name, and marks it as used.
macro_rules! configure {
    ($builder:expr, $estimator:expr, $($option:ident),*) => {{
        let mut estimator = $estimator;
        $(if let Some(value) = $builder.take(|left| &mut left.$option) {
            estimator = estimator.$option(value.into());
        })*
        estimator
    }};
}

impl From<SelectionName> for Selection {
    fn from(name: SelectionName) -> Self {
        match name {
            SelectionName::Random => Self::Random,
            SelectionName::Kmeans => Self::KMeans,
        }
    }
}

impl Recipe {
    /// The estimator for a task. An option that it has no use for is a usage error.
    pub fn estimator(&self, task: TaskName, reader: &Reader) -> Result<AnyEstimator, Failure> {
        let builder = Builder {
            left: RefCell::new(self.clone()),
            standardize: !self.no_standardize,
            calibrate: !self.no_calibration,
            seed: self.seed,
        };
        let model = self.model.unwrap_or(if task == TaskName::Speakers {
            ModelName::Hybrid
        } else {
            ModelName::Klr
        });
        let estimator = match task {
            TaskName::Phones => {
                builder.classifier(model).map(|rows| AnyEstimator::new(phones::paper(rows)))
            }
            TaskName::Speakers => builder.speakers(model, reader)?,
            TaskName::Table => builder.table(model),
        };
        let (model, task) = (name_of(model), name_of(task));
        let estimator = estimator.ok_or_else(|| {
            Failure::usage(format!("the model {model} does not fit the task {task}"))
        })?;
        match builder.left.into_inner().first_given() {
            Some(option) => Err(Failure::usage(format!(
                "--{} does not apply to {task} with the model {model} and these options",
                option.replace('_', "-")
            ))),
            None => Ok(estimator),
        }
    }

    fn first_given(&self) -> Option<&'static str> {
        macro_rules! first_of {
            ($($option:ident),*) => { None$(.or(self.$option.is_some().then_some(stringify!($option))))* };
        }
        first_of!(
            kernel,
            gamma,
            degree,
            penalty,
            landmarks,
            selection,
            max_iterations,
            tolerance,
            components,
            hidden,
            epochs,
            batch_size,
            background,
            false_accept
        )
    }

    pub fn fit_options<'a>(&self, data: &Data) -> FitOptions<'a> {
        let mut options = FitOptions::new();
        if let Some(speakers) = &data.speakers {
            options = options.groups(speakers);
        }
        if let Some(memory) = self.memory {
            options = options.memory(memory.as_u64().try_into().unwrap_or(usize::MAX));
        }
        options
    }
}

/// Builds an estimator, taking each option that it uses out of `left`.
struct Builder {
    left: RefCell<Recipe>,
    standardize: bool,
    calibrate: bool,
    seed: u64,
}

impl Builder {
    fn take<T>(&self, option: impl FnOnce(&mut Recipe) -> &mut Option<T>) -> Option<T> {
        option(&mut self.left.borrow_mut()).take()
    }

    fn kernel(&self) -> Kernel {
        let gamma = || self.take(|left| &mut left.gamma);
        match self.take(|left| &mut left.kernel).unwrap_or(KernelName::Rbf) {
            KernelName::Rbf => Kernel::Rbf { gamma: gamma() },
            KernelName::Linear => Kernel::Linear,
            KernelName::Poly => Kernel::Polynomial {
                degree: self.take(|left| &mut left.degree).unwrap_or(3),
                gamma: gamma(),
                offset: 1.0,
            },
        }
    }

    fn gmm(&self, components: usize) -> GmmClassifier {
        let gmm = GmmClassifier::new(self.take(|left| &mut left.components).unwrap_or(components));
        configure!(
            self,
            gmm.standardize(self.standardize).calibrate(self.calibrate).seed(self.seed),
            max_iterations,
            tolerance
        )
    }

    fn mlp(&self) -> Mlp {
        let mlp = self.take(|left| &mut left.hidden).map_or_else(Mlp::default, Mlp::new);
        configure!(
            self,
            mlp.standardize(self.standardize).calibrate(self.calibrate).seed(self.seed),
            epochs,
            batch_size
        )
    }

    /// A classifier of rows.
    fn classifier(&self, model: ModelName) -> Option<AnyEstimator> {
        Some(match model {
            ModelName::Klr => {
                let klr = Klr::new(self.kernel()).standardize(self.standardize).seed(self.seed);
                AnyEstimator::new(configure!(
                    self,
                    klr,
                    penalty,
                    landmarks,
                    selection,
                    max_iterations,
                    tolerance
                ))
            }
            ModelName::Lr => {
                let lr = LogisticRegression::new().standardize(self.standardize);
                AnyEstimator::new(configure!(self, lr, penalty, max_iterations, tolerance))
            }
            ModelName::Gmm => AnyEstimator::new::<Row>(self.gmm(8)),
            ModelName::Mlp => AnyEstimator::new::<Row>(self.mlp()),
            ModelName::Ubm | ModelName::Hybrid => return None,
        })
    }

    /// Mixtures and perceptrons take sequences frame by frame. The other models take them pooled.
    fn table(&self, model: ModelName) -> Option<AnyEstimator> {
        Some(match model {
            ModelName::Gmm => rows_or_frames(self.gmm(8)),
            ModelName::Mlp => rows_or_frames(self.mlp()),
            _ => {
                let rows = self.classifier(model)?;
                rows.clone()
                    .or_for_sequences(AnyEstimator::new(pipeline![SegmentPooling::default(), rows]))
            }
        })
    }

    fn speakers(&self, model: ModelName, reader: &Reader) -> Result<Option<AnyEstimator>, Failure> {
        let method = match model {
            ModelName::Gmm => Method::Gmm,
            ModelName::Ubm => Method::Ubm,
            ModelName::Mlp => Method::Mlp,
            ModelName::Hybrid => Method::Hybrid,
            _ => return Ok(None),
        };
        let mut speakers = configure!(
            self,
            Speakers::new(method).calibrate(self.calibrate).seed(self.seed),
            false_accept
        );
        if method != Method::Mlp {
            speakers = configure!(self, speakers, components);
        }
        if matches!(method, Method::Mlp | Method::Hybrid) {
            speakers = configure!(self, speakers, hidden, epochs);
        }
        if let Some(path) = self.take(|left| &mut left.background) {
            let data = Data::read(Task::Speakers, &path, reader)?;
            speakers = speakers.background(Clip::unwrap(data.input.clone())?, data.labels()?);
        }
        Ok(Some(AnyEstimator::new(speakers)))
    }
}

fn rows_or_frames<E>(estimator: E) -> AnyEstimator
where
    E: Estimator<Row, Model: phonara::Persist>
        + Estimator<Sequence, Model: phonara::Persist>
        + Clone
        + Send
        + 'static,
{
    AnyEstimator::new::<Row>(estimator.clone())
        .or_for_sequences(AnyEstimator::new::<Sequence>(estimator))
}

pub fn name_of(value: impl ValueEnum) -> String {
    value.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
}
