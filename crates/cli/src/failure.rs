//! Why a command failed, and the exit status that says so.

use std::process::ExitCode;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("{0}")]
    Usage(String),
    #[error(transparent)]
    Library(#[from] phonara::Error),
}

impl Failure {
    pub fn usage(message: impl ToString) -> Self {
        Self::Usage(message.to_string())
    }

    pub fn exit_code(&self) -> ExitCode {
        match self {
            Self::Usage(_) | Self::Library(phonara::Error::Setting { .. }) => ExitCode::from(2),
            Self::Library(_) => ExitCode::FAILURE,
        }
    }
}
