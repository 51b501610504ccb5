//! Linear discriminant analysis.

mod frame_projection;
mod projection;
mod scatter;

pub use frame_projection::FrameProjection;
pub use projection::{LdaProjection, Projection};
