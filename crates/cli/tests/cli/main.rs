//! The command line, run as a process.

mod evaluation;
mod files;
mod manual;
mod phones;
mod real_data;
mod speakers;
mod support;
mod tables;
