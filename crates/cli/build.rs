//! Tells the tests whether real data are at hand, so that without them they show as ignored.

fn main() {
    println!("cargo::rerun-if-env-changed=PHONARA_DATA");
    println!("cargo::rustc-check-cfg=cfg(real_data)");
    if std::env::var_os("PHONARA_DATA").is_some_and(|folder| !folder.is_empty()) {
        println!("cargo::rustc-cfg=real_data");
    }
}
