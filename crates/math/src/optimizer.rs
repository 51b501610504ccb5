//! Update rules for stochastic gradient descent.

use crate::{Real, vectorized};

const BETAS: (f64, f64) = (0.9, 0.999);

/// How a gradient becomes a step.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Optimizer {
    /// Adam (Kingma and Ba), with weight decay applied apart from the gradient.
    Adam,
    /// Gradient descent with this momentum, from 0 to below 1.
    Momentum(f64),
}

/// The amounts of one step.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    /// Steps before this one.
    pub index: usize,
    /// The learning rate.
    pub rate: f64,
    /// Parameters shrink by `rate × decay` of themselves.
    pub decay: f64,
}

impl Optimizer {
    /// Moves `values` against `gradient`. `moments` is twice as long, and starts as zeros.
    pub fn update<T: Real>(self, step: Step, values: &mut [T], gradient: &[T], moments: &mut [T]) {
        let (first, second) = moments.split_at_mut(values.len());
        let (rate, keep) = (T::of(step.rate), T::of(1.0 - step.rate * step.decay));
        let lanes = values.iter_mut().zip(gradient).zip(first.iter_mut().zip(second));
        // The moments of an unused unit would otherwise decay into slow subnormal numbers.
        let tiny = T::of(1e-30);
        match self {
            Self::Momentum(momentum) => vectorized(
                #[inline(always)]
                || {
                    for ((value, &slope), (velocity, _)) in lanes {
                        *velocity = T::of(momentum) * *velocity + slope + tiny;
                        *value = keep * *value - rate * *velocity;
                    }
                },
            ),
            Self::Adam => {
                let seen = |beta: f64| 1.0 - beta.powf(step.index as f64 + 1.0);
                let rate = T::of(step.rate * seen(BETAS.1).sqrt() / seen(BETAS.0));
                let (fast, slow, epsilon) =
                    (T::of(1.0 - BETAS.0), T::of(1.0 - BETAS.1), T::of(1e-8));
                vectorized(
                    #[inline(always)]
                    || {
                        for ((value, &slope), (mean, square)) in lanes {
                            *mean += fast * (slope + tiny - *mean);
                            *square += slow * (slope * slope + tiny - *square);
                            *value = keep * *value - rate * *mean / (square.sqrt() + epsilon);
                        }
                    },
                );
            }
        }
    }
}
