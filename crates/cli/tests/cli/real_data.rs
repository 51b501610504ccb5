//! Accuracy on real speech, from the folder that `PHONARA_DATA` names.

use crate::support::*;

#[test]
#[cfg_attr(not(real_data), ignore = "needs PHONARA_DATA")]
fn a_thousand_kmeans_landmarks_classify_phones_with_any_threads() {
    let shell = Shell::new();
    for threads in [1, 2] {
        let options =
            format!("-o {threads} --landmarks 1000 --selection kmeans --threads {threads}");
        assert_eq!(
            shell.json(&format!("train phones DATA/librispeech/phones-train.csv {options}"))["samples"],
            142_972
        );
    }
    assert!(shell.read("1") == shell.read("2"));
    assert_within(
        &shell.json("evaluate 1 DATA/librispeech/phones-test.csv"),
        "accuracy",
        0.76..=1.0,
    );
}

#[test]
#[cfg_attr(not(real_data), ignore = "needs PHONARA_DATA")]
fn the_default_phone_model() {
    let shell = Shell::new();
    shell.text("train phones DATA/librispeech/phones-train.csv -o m");
    assert_within(
        &shell.json("evaluate m DATA/librispeech/phones-test.csv"),
        "accuracy",
        0.765..=1.0,
    );
}
