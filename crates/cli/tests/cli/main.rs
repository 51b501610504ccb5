//! The command line, run as a process.

mod phones;
mod real_data;
mod speakers;
mod support;
mod tables;
