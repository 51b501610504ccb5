#![no_main]

use std::sync::LazyLock;

use phonara::ModelFile;

static MODELS: LazyLock<Vec<ModelFile>> = LazyLock::new(|| {
    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../models/1")).unwrap();
    let mut paths: Vec<_> = folder.map(|item| item.unwrap().path()).collect();
    paths.sort();
    paths.iter().flat_map(|path| ModelFile::read(path)).collect()
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Some((&which, choices)) = bytes.split_first() {
        phonara_fuzz::drivers::model(&MODELS[usize::from(which) % MODELS.len()], choices);
    }
});
