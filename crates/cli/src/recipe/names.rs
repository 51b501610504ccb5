//! The values of options, and what they stand for in the library.

use clap::ValueEnum;
use phonara::prelude::{Coupling, Selection, Solver};
use phonara::tasks::Task;

/// Declares the names of a library enum's variants.
macro_rules! names {
    ($name:ident for $target:ident { $($(#[$meta:meta])* $variant:ident),* $(,)? }) => {
        #[derive(Clone, Copy, PartialEq, ValueEnum)]
        pub enum $name { $($(#[$meta])* $variant),* }

        impl From<$name> for $target {
            fn from(name: $name) -> Self {
                match name { $($name::$variant => Self::$variant),* }
            }
        }
    };
}

names!(TaskName for Task {
    /// Segments of recordings, from the label file beside each
    Phones,
    /// Who speaks in each recording
    Speakers,
    /// The condition of a voice, from a sustained vowel; for research, not diagnosis
    Voice,
    /// Rows or sequences of features
    Table,
});
names!(SelectionName for Selection { Random, #[value(name = "kmeans")] KMeans, Entropy, PerClassMap, Learned });
names!(SolverName for Solver { Auto, Newton, Alternated, Dual });
names!(CouplingName for Coupling {
    Price,
    #[value(aliases = ["wlw", "wu"])]
    WuLinWeng,
    #[value(aliases = ["ht", "hastie"])]
    HastieTibshirani,
    #[value(alias = "vote")]
    Voting,
});

impl TaskName {
    pub fn default_model(self) -> ModelName {
        match self {
            Self::Speakers => ModelName::Hybrid,
            Self::Voice => ModelName::Lr,
            Self::Phones | Self::Table => ModelName::Klr,
        }
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum ModelName {
    /// Kernel logistic regression
    Klr,
    /// Linear logistic regression
    Lr,
    /// Support vector machine
    Svm,
    /// Linear discriminant analysis
    Lda,
    /// Nearest neighbours
    Knn,
    /// One Gaussian mixture for each class
    Gmm,
    /// Speakers adapted from a background mixture
    Ubm,
    /// One hidden Markov model for each class
    Hmm,
    /// Multilayer perceptron
    Mlp,
    /// Speakers by `ubm` and `mlp`, fused
    Hybrid,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum FrontEndName {
    /// The KLR paper's 181 features
    Paper,
    /// The same, with LDA in place of the MIDA-style projection
    Lda,
    /// 365 features that take in the neighbouring segments
    Context,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum KernelName {
    Rbf,
    Linear,
    Poly,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum SchemeName {
    /// One model of all classes
    Multinomial,
    /// One model for each pair of classes
    Ovo,
    /// One model for each class against the rest
    Ova,
}

pub fn name_of(value: impl ValueEnum) -> String {
    value.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
}
