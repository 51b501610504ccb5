//! From training options to an estimator.

use std::cell::RefCell;

use bytesize::ByteSize;
use clap::{Args, ValueEnum};
use phonara::prelude::*;
use phonara::tasks::{AnyEstimator, Task};

use crate::data::Data;
use crate::failure::Failure;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum TaskName {
    /// Segments of recordings, from the label file beside each
    Phones,
    /// Rows of features
    Table,
}

impl From<TaskName> for Task {
    fn from(name: TaskName) -> Self {
        match name {
            TaskName::Phones => Self::Phones,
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
    pub fn estimator(&self, task: TaskName) -> Result<AnyEstimator, Failure> {
        let builder = Builder {
            left: RefCell::new(self.clone()),
            standardize: !self.no_standardize,
            seed: self.seed,
        };
        let model = self.model.unwrap_or(ModelName::Klr);
        let classifier = builder.classifier(model);
        if let Some(option) = builder.left.into_inner().first_given() {
            let model = model
                .to_possible_value()
                .map(|value| value.get_name().to_owned())
                .unwrap_or_default();
            return Err(Failure::usage(format!(
                "--{} does not apply to the model {model} with these options",
                option.replace('_', "-")
            )));
        }
        Ok(match task {
            TaskName::Phones => AnyEstimator::new(phones::paper(classifier)),
            TaskName::Table => classifier,
        })
    }

    fn first_given(&self) -> Option<&'static str> {
        macro_rules! first_of {
            ($($option:ident),*) => { None$(.or(self.$option.is_some().then_some(stringify!($option))))* };
        }
        first_of!(kernel, gamma, degree, penalty, landmarks, selection, max_iterations, tolerance)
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

    fn classifier(&self, model: ModelName) -> AnyEstimator {
        match model {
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
        }
    }
}
