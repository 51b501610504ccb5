//! Multilayer perceptrons over rows and sequences.

mod activation;
mod backpropagation;
mod estimator;
mod network;

pub use activation::Activation;

pub use estimator::{Mlp, MlpModel};
pub use network::Network;
pub use phonara_math::Optimizer;
