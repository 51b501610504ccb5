//! Printing results, as text or as JSON.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::Path;

use serde_json::Value;

use crate::failure::Failure;

/// A concrete type, so that each of the many small writes is a copy into its buffer.
pub type Out = BufWriter<io::StdoutLock<'static>>;
type Render = dyn FnOnce(&mut Out, bool) -> io::Result<()> + Send;

/// A command's result, ready to be printed in either form.
pub struct Output(Box<Render>);

impl Output {
    /// A result that `render` writes, as JSON if its second argument is set.
    pub fn custom(render: impl FnOnce(&mut Out, bool) -> io::Result<()> + Send + 'static) -> Self {
        Self(Box::new(render))
    }

    /// An object and its text form.
    pub fn new(object: Value, text: String) -> Self {
        Self::custom(
            move |out, json| if json { writeln!(out, "{object}") } else { write!(out, "{text}") },
        )
    }

    /// An object whose text form is one line for each key.
    pub fn fields(object: Value) -> Self {
        let text = field_lines(&object);
        Self::new(object, text)
    }

    pub fn print(self, json: bool) -> Result<(), Failure> {
        let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
        match self.0(&mut out, json).and_then(|()| out.flush()) {
            // A reader such as `head` has all that it wants.
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
            other => {
                Ok(other.map_err(|error| phonara::Error::from(error).in_file("standard output"))?)
            }
        }
    }
}

/// Adds the keys of `more` to `object`.
pub fn merged(mut object: Value, more: Value) -> Value {
    if let (Some(object), Value::Object(more)) = (object.as_object_mut(), more) {
        object.extend(more);
    }
    object
}

pub fn field_lines(object: &Value) -> String {
    let fields = object.as_object().into_iter().flatten();
    let shown = fields.filter(|(_, value)| {
        !value.is_null() && value.as_array().is_none_or(|items| !items.is_empty())
    });
    let line = |(key, value): (&String, &Value)| match value {
        Value::Object(_) => field_lines(value),
        _ => format!("{:<26} {}\n", key.replace('_', " "), readable(key, value)),
    };
    shown.map(line).collect()
}

pub fn readable(key: &str, value: &Value) -> String {
    match (value, value.as_f64()) {
        (_, Some(rate))
            if key.ends_with("accuracy")
                || ["eer", "calibration_error", "false_accept", "miss"].contains(&key) =>
        {
            format!("{:.2}%", 100.0 * rate)
        }
        (_, Some(whole)) if whole.fract() == 0.0 && whole.abs() < 1e15 => format!("{whole}"),
        (_, Some(small)) if small.abs() < 1e-3 => format!("{small:.3e}"),
        (_, Some(number)) => format!("{number:.4}"),
        (Value::String(text), _) => printable(text),
        (Value::Array(items), _) => {
            items.iter().map(|item| readable("", item)).collect::<Vec<_>>().join(" ")
        }
        _ => value.to_string(),
    }
}

/// Text without the control characters that would steer a terminal.
pub fn printable(text: &str) -> String {
    text.chars()
        .map(|c| if c.is_control() { c.escape_default().to_string() } else { c.to_string() })
        .collect()
}

/// A CSV cell that a spreadsheet shows as text rather than running it as a formula.
pub fn text_cell(text: &str) -> Cow<'_, str> {
    let is_plain_number = || text.parse::<f64>().is_ok_and(f64::is_finite);
    if text.starts_with(['=', '+', '-', '@', '\t', '\r']) && !is_plain_number() {
        format!("'{text}").into()
    } else {
        text.into()
    }
}

pub fn warn(message: impl Display) {
    let _ = writeln!(io::stderr(), "warning: {message}");
}

/// Fails before any long work if `output` cannot be written, or would replace one of `inputs`.
pub fn check_destination<'a>(
    output: &Path,
    inputs: impl IntoIterator<Item = &'a Path>,
) -> Result<(), Failure> {
    let folder =
        output.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    if output.is_dir() || !folder.is_dir() {
        let problem = if output.is_dir() { "it is a folder" } else { "its folder does not exist" };
        return Err(phonara::Error::data(format!("cannot be written: {problem}"))
            .in_file(output)
            .into());
    }
    require_apart([output], inputs)
}

/// Fails if one of `outputs` would replace one of `inputs`.
pub fn require_apart<'a, 'b>(
    outputs: impl IntoIterator<Item = &'a Path>,
    inputs: impl IntoIterator<Item = &'b Path>,
) -> Result<(), Failure> {
    let existing: HashSet<_> = outputs.into_iter().flat_map(Path::canonicalize).collect();
    let mut inputs = inputs.into_iter().take_while(|_| !existing.is_empty());
    match inputs.find(|input| input.canonicalize().is_ok_and(|input| existing.contains(&input))) {
        Some(both) => Err(Failure::usage(format!(
            "the output {} is also an input, and would be lost",
            both.display()
        ))),
        None => Ok(()),
    }
}
