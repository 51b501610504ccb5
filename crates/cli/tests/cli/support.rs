//! Running `phonara` in a folder of its own.

use std::collections::HashMap;
use std::fmt::Write;
use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::Value;

pub struct Shell(tempfile::TempDir);

impl Shell {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    /// Writes synthetic speech, with one folder for each speaker.
    pub fn speech(
        &self,
        folder: &str,
        speakers: std::ops::Range<usize>,
        utterances: usize,
        seed: u64,
    ) {
        phonara::synth::write_corpus(
            &phonara::synth::corpus(speakers, utterances, seed),
            &self.path(folder),
        )
        .unwrap();
    }

    /// Writes a table with columns `a` and `b`, whose classes lie well apart.
    pub fn table(&self, name: &str, labels: &[&str]) {
        let mut text = "a,b,label\n".to_owned();
        for row in 0..30 * labels.len() {
            let (class, wobble) = (row % labels.len(), row as f64);
            let _ = writeln!(
                text,
                "{},{},{}",
                4.0 * class as f64 + wobble.sin(),
                4.0 * (class % 2) as f64 + (3.1 * wobble).cos(),
                labels[class]
            );
        }
        self.write(name, text);
    }

    /// `DATA/` in an argument stands for the folder of real data.
    pub fn command(&self, line: &str) -> Command {
        let data = std::env::var("PHONARA_DATA").unwrap_or_default();
        let mut command = Command::new(env!("CARGO_BIN_EXE_phonara"));
        command
            .args(line.split_whitespace().map(|word| word.replace("DATA/", &format!("{data}/"))))
            .current_dir(self.0.path());
        command
    }

    pub fn run(&self, line: &str) -> Output {
        self.command(line).output().unwrap()
    }

    #[track_caller]
    pub fn text(&self, line: &str) -> String {
        let output = self.run(line);
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.text(&format!("{line} --json"))).unwrap()
    }

    #[track_caller]
    pub fn fails(&self, line: &str, status: i32, words: &str) {
        let output = self.run(&format!("{line} --json"));
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(status), "{line}: {message}");
        assert!(message.contains(words) && output.stdout.is_empty(), "{line}: {message}");
    }
}

#[track_caller]
pub fn assert_within(object: &Value, key: &str, range: std::ops::RangeInclusive<f64>) {
    assert!(
        range.contains(&object[key].as_f64().unwrap()),
        "{key} is {}, not {range:?}",
        object[key]
    );
}

/// The rows of a CSV file, by column name.
pub fn table_at(path: &std::path::Path) -> Vec<HashMap<String, String>> {
    csv::Reader::from_path(path).unwrap().deserialize().map(Result::unwrap).collect()
}

pub fn real_table(name: &str) -> Vec<HashMap<String, String>> {
    table_at(&PathBuf::from(std::env::var("PHONARA_DATA").unwrap()).join(name))
}
