//! Predictions as Praat TextGrids.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use phonara::io::{Place, Segment, Tier, write_textgrid};

use crate::failure::Failure;
use crate::output::require_apart;

/// The deepest folder that holds all of some absolute paths.
fn common_folder(paths: &[PathBuf]) -> &Path {
    let folders = paths.iter().take(1).flat_map(|first| first.ancestors().skip(1));
    folders
        .into_iter()
        .find(|folder| paths.iter().all(|path| path.starts_with(folder)))
        .unwrap_or(Path::new(""))
}

/// Writes one recording to a `destination` named `.TextGrid`, or each into the folder `destination`,
/// laid out as the recordings are. Nothing is written if one of `inputs` would be replaced.
pub fn write(
    destination: &Path,
    labelled: &[(&Place, &str)],
    inputs: &[PathBuf],
) -> Result<(), Failure> {
    let recordings: Vec<_> = labelled.chunk_by(|a, b| a.0.path == b.0.path).collect();
    let sources = recordings.iter().map(|samples| samples[0].0.path.canonicalize());
    let sources = sources.collect::<Result<Vec<_>, _>>().map_err(phonara::Error::from)?;
    let (root, is_file) = (
        common_folder(&sources),
        destination.extension().is_some_and(|found| found.eq_ignore_ascii_case("TextGrid")),
    );
    let within = |source: &PathBuf| {
        destination.join(source.strip_prefix(root).unwrap_or(source)).with_extension("TextGrid")
    };
    let targets: Vec<_> = sources
        .iter()
        .map(|source| if is_file { destination.to_owned() } else { within(source) })
        .collect();
    if targets.iter().collect::<BTreeSet<_>>().len() < targets.len() {
        return Err(Failure::usage(
            "several recordings would share one TextGrid; name a folder, and list each recording once",
        ));
    }
    require_apart(targets.iter().map(PathBuf::as_path), inputs.iter().map(PathBuf::as_path))?;
    for (samples, target) in recordings.iter().zip(&targets) {
        target
            .parent()
            .map_or(Ok(()), std::fs::create_dir_all)
            .map_err(|error| phonara::Error::from(error).in_file(target))?;
        let segments = samples
            .iter()
            .map(|(place, label)| Segment { span: place.span, label: label.to_string() })
            .collect();
        write_textgrid(
            target,
            &[Tier { name: "predicted".into(), segments }],
            samples[0].0.audio.duration(),
        )?;
    }
    Ok(())
}
