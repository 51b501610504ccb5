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
    let figures = shell.json("evaluate m DATA/librispeech/phones-test.csv");
    assert_within(&figures, "accuracy", 0.83..=1.0);
    assert_within(&figures, "log_loss", 0.0..=0.58);
    assert_within(&figures, "calibration_error", 0.0..=0.02);
    assert!(shell.read("m").len() <= 7_300_000);
}

#[test]
#[cfg_attr(not(real_data), ignore = "needs PHONARA_DATA")]
fn speakers_are_recognised_in_other_recordings() {
    let shell = Shell::new();
    for (corpus, accuracy, eer) in [("librispeech", 0.88, 0.06), ("speechocean", 0.952, 0.013)] {
        shell.text(&format!("train speakers DATA/{corpus}/speakers-train.csv --background DATA/librispeech/background.csv -o m"));
        let figures = shell.json(&format!("evaluate m DATA/{corpus}/speakers-test.csv"));
        assert_within(&figures, "accuracy", accuracy..=1.0);
        assert_within(&figures, "eer", 0.0..=eer);
    }
}

#[test]
#[cfg_attr(not(real_data), ignore = "needs PHONARA_DATA")]
fn a_few_speakers_without_background_keep_the_false_accept_rate() {
    let (shell, data) = (Shell::new(), std::env::var("PHONARA_DATA").unwrap());
    let [train, test] =
        ["train", "test"].map(|part| real_table(&format!("speechocean/speakers-{part}.csv")));
    let names: std::collections::BTreeSet<_> = train.iter().map(|row| &row["label"]).collect();
    for count in [4, 12] {
        let enrolled: Vec<_> = names.iter().step_by(names.len() / count).copied().collect();
        let rows = train.iter().filter(|row| enrolled.contains(&&row["label"]));
        let lines =
            rows.map(|row| format!("{data}/speechocean/{},{}\n", row["path"], row["label"]));
        shell.write("few.csv", lines.fold("path,label\n".to_owned(), |text, line| text + &line));
        shell.text("train speakers few.csv -o m");
        let answers = shell.json("predict m DATA/speechocean/speakers-test.csv");
        let named = |is_enrolled: bool| {
            let answers = answers["predictions"].as_array().unwrap().iter().zip(&test);
            let group = answers.filter(|(_, row)| enrolled.contains(&&row["label"]) == is_enrolled);
            group.clone().filter(|(answer, _)| answer["decision"] == "known").count() as f64
                / group.count() as f64
        };
        assert!(named(false) <= 0.03, "{count}: {}", named(false));
        // Four speakers may leave the threshold so strict that nobody is named.
        if count == 12 {
            assert!(named(true) >= 0.3, "{}", named(true));
        }
    }
}

#[test]
#[cfg_attr(not(real_data), ignore = "needs PHONARA_DATA")]
fn japanese_vowels_are_classified_as_sequences() {
    let shell = Shell::new();
    for options in ["", "--model gmm", "--model mlp"] {
        assert_eq!(
            shell
                .json(&format!("train table DATA/tables/japanese-vowels-train.csv -o m {options}"))
                ["samples"],
            270
        );
        assert_within(
            &shell.json("evaluate m DATA/tables/japanese-vowels-test.csv"),
            "accuracy",
            0.95..=1.0,
        );
    }
}

/// Hastie, Tibshirani and Friedman give these error rates.
#[test]
#[cfg_attr(not(real_data), ignore = "needs PHONARA_DATA")]
fn the_published_vowel_errors_are_reproduced() {
    let shell = Shell::new();
    for (options, error) in
        [("lda", 0.56), ("lr --penalty 1e-6", 0.51), ("knn --neighbors 1 --no-standardize", 0.44)]
    {
        shell.text(&format!("train table DATA/tables/vowel-train.csv -o m --model {options}"));
        assert_within(
            &shell.json("evaluate m DATA/tables/vowel-test.csv"),
            "accuracy",
            0.995 - error..=1.005 - error,
        );
    }
}

#[test]
#[cfg_attr(not(real_data), ignore = "needs PHONARA_DATA")]
fn the_support_vector_machine_classifies_phones() {
    let shell = Shell::new();
    shell.text("train phones DATA/librispeech/phones-train.csv -o m --model svm --no-calibration");
    assert_within(
        &shell.json("evaluate m DATA/librispeech/phones-test.csv"),
        "accuracy",
        0.786..=1.0,
    );
}

#[test]
#[cfg_attr(not(real_data), ignore = "needs PHONARA_DATA")]
fn tables_without_options_match_a_tuned_svm() {
    let shell = Shell::new();
    for (name, least) in [("letter", 0.97), ("satimage", 0.91), ("vowel", 0.59)] {
        shell.text(&format!("train table DATA/tables/{name}-train.csv -o m"));
        assert_within(
            &shell.json(&format!("evaluate m DATA/tables/{name}-test.csv")),
            "accuracy",
            least..=1.0,
        );
    }
}

#[test]
#[cfg_attr(not(real_data), ignore = "needs PHONARA_DATA")]
fn voice_measures_agree_with_praat() {
    let shell = Shell::new();
    shell.text("features voice DATA/voiced/voices.csv -o measures.csv");
    let tables = [table_at(&shell.path("measures.csv")), real_table("voiced/praat.csv")];
    let gaps = |name: &str, gap: fn(f64, f64) -> f64| {
        let pairs = tables[0].iter().zip(&tables[1]).filter_map(|(ours, praat)| {
            Some((ours[name].parse().unwrap_or(f64::MAX), praat[name].parse().ok()?))
        });
        let mut gaps: Vec<f64> = pairs.map(|(ours, praat)| gap(ours, praat).abs()).collect();
        gaps.sort_by(f64::total_cmp);
        gaps
    };
    let relative = |ours: f64, praat: f64| ours / praat - 1.0;
    assert!(
        gaps("f0_median_hz", relative)[198] < 0.01
            && gaps("hnr_db", |ours, praat| ours - praat)[104] < 1.0
    );
    for name in ["jitter_local", "jitter_rap", "jitter_ppq5", "shimmer_local", "shimmer_apq11"] {
        assert!(gaps(name, relative)[156] < 0.1, "{name}");
    }
}

#[test]
#[cfg_attr(not(real_data), ignore = "needs PHONARA_DATA")]
fn voices_are_screened_better_than_chance() {
    let figures =
        Shell::new().json("cross-validate voice DATA/voiced/voices.csv --folds 5 --repeats 5");
    assert_within(&figures, "balanced_accuracy", 0.6..=1.0);
}
