//! The speaker task.

use std::process::Stdio;

use phonara::synth::wav_bytes;
use serde_json::json;

use crate::support::*;

#[test]
fn speakers_from_training_to_verification() {
    let shell = Shell::new();
    shell.speech("train", 0..4, 4, 0);
    shell.speech("others", 20..30, 2, 0);
    shell.speech("test", 0..4, 3, 1);
    shell.write("silence.wav", wav_bytes(&[&[0.0; 32_000]], 16_000));
    shell.text("train speakers train -o m --background others --components 32 --hidden 64,64");
    let figures = shell.json("evaluate m test");
    assert_within(&figures, "accuracy", 0.9..=1.0);
    assert_within(&figures, "eer", 0.0..=0.1);

    let predictions = &shell.json("predict m train/speaker0/0.wav silence.wav")["predictions"];
    assert_eq!(
        json!([predictions[0]["label"], predictions[0]["decision"], predictions[1]["decision"]]),
        json!(["speaker0", "known", "too-little-speech"])
    );
    assert!(
        shell
            .text("predict m silence.wav")
            .starts_with("path,start,end,label,decision,p(speaker0)")
    );
    for (claim, accepted) in [
        ("speaker0 test/speaker0/0.wav", true),
        ("speaker1 test/speaker0/0.wav", false),
        ("speaker0 silence.wav", false),
    ] {
        assert_eq!(shell.json(&format!("verify m {claim}"))["accepted"], accepted, "{claim}");
    }
    shell.fails("verify m nobody silence.wav", 1, "nobody");
    shell.fails("train speakers train -o m --model lr", 2, "does not fit");
    shell.fails("train speakers train -o m --model ubm --hidden 9", 2, "--hidden");
}

#[test]
fn enrolments_at_once_lose_nobody_and_a_failed_one_changes_nothing() {
    let shell = Shell::new();
    shell.speech("train", 0..3, 2, 0);
    shell.text("train speakers train -o m --model ubm");
    (3..7).for_each(|speaker| shell.speech(&format!("new{speaker}"), speaker..speaker + 1, 2, 0));
    let running = [3, 4, 5, 6].map(|speaker| {
        shell.command(&format!("enroll m new{speaker}")).stdout(Stdio::null()).spawn().unwrap()
    });
    assert!(running.map(|mut child| child.wait().unwrap().success()) == [true; 4]);
    assert_eq!(
        shell.json("enroll m --remove speaker0")["classes"],
        json!((1..7).map(|n| format!("speaker{n}")).collect::<Vec<_>>())
    );

    let before = shell.read("m");
    shell.fails("enroll m train --remove nobody", 1, "nobody");
    shell.write("new3/speaker3/broken.wav", "RIFF");
    shell.fails("enroll m new3", 1, "broken.wav");
    assert!(shell.read("m") == before);
}
