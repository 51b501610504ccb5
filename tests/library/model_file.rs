//! Saving and loading.

use phonara::logistic::LogisticModel;
use phonara::prelude::*;
use phonara::{Error, ModelFile};

use crate::support::*;

fn small_model() -> Classifier<LogisticModel, u32> {
    let (x, y) = blobs(30, 2, 2, 1);
    Klr::rbf()
        .landmarks(4)
        .fit(&x, &y.iter().map(|&class| [2, 10][class]).collect::<Vec<_>>())
        .unwrap()
}

#[test]
fn a_model_loads_with_or_without_its_type() {
    let (folder, model, (x, _)) = (Folder::new(), small_model(), blobs(5, 2, 2, 2));
    let path = folder.path("model.safetensors");
    model.save(&path).unwrap();
    let (typed, untyped) =
        (Classifier::<LogisticModel, u32>::load(&path).unwrap(), phonara::load(&path).unwrap());
    assert_eq!(untyped.classes(), ["2", "10"]);
    assert_eq!(typed.predict_proba(&x).unwrap(), model.predict_proba(&x).unwrap());
    assert_eq!(untyped.predict_proba(&x).unwrap(), model.predict_proba(&x).unwrap());
    assert_fails_with(Classifier::<LogisticModel, String>::load(&path), "labels of another type");
    assert_fails_with(untyped.predict(&Clip::new(noise(800, 1), 16_000)), "takes rows");
}

#[test]
fn no_truncation_or_changed_byte_goes_unnoticed() {
    let bytes = small_model().to_model_file().unwrap().to_bytes().unwrap();
    for position in 0..bytes.len() {
        assert!(ModelFile::from_bytes(&bytes[..position]).is_err());
        let mut changed = bytes.clone();
        changed[position] ^= 1;
        // A change that parses to the same contents, such as in a seventeenth digit, is harmless.
        if let Ok(file) = ModelFile::from_bytes(&changed) {
            assert!(file.to_bytes().unwrap() == bytes, "byte {position}");
        }
    }
}

#[test]
fn a_newer_format_is_refused_by_name() {
    let mut bytes = small_model().to_model_file().unwrap().to_bytes().unwrap();
    let marker = br#"format\":1"#;
    let position = bytes.windows(marker.len()).position(|window| window == marker).unwrap();
    bytes[position + marker.len() - 1] = b'9';
    assert_fails_with(ModelFile::from_bytes(&bytes), "format version 9");
}

#[test]
fn a_failed_write_leaves_the_old_file_and_nothing_else() {
    let folder = Folder::new();
    let path = folder.write("model.safetensors", "old");
    let outcome = phonara::files::replace(&path, |file| {
        std::io::Write::write_all(file, b"half")?;
        Err(Error::data("disk full"))
    });
    assert_fails_with(outcome, "model.safetensors: disk full");
    assert_eq!(std::fs::read(&path).unwrap(), b"old");
    assert_eq!(std::fs::read_dir(folder.path("")).unwrap().count(), 1);
}

#[cfg(unix)]
#[test]
fn saving_keeps_the_permissions_of_the_old_file() {
    use std::os::unix::fs::PermissionsExt;
    let folder = Folder::new();
    let path = folder.write("model.safetensors", "old");
    std::fs::set_permissions(&path, std::fs::Permissions::from_mode(0o640)).unwrap();
    small_model().save(&path).unwrap();
    assert_eq!(std::fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o640);
}
