//! Audio, labels, manifests and tables.

use phonara::prelude::*;
use phonara::synth::wav_bytes;
use phonara_io::{Audio, Reader, Table, TableSamples, numpy};
use proptest::prelude::*;

use crate::support::*;

fn table(contents: impl AsRef<[u8]>) -> phonara::Result<Table> {
    Reader::default().table(Folder::new().write("table.csv", contents))
}

fn values(table: &Table) -> Vec<f64> {
    let TableSamples::Rows(rows) = &table.samples else { panic!("expected rows") };
    rows.to_matrix().as_slice().to_vec()
}

#[test]
fn tables_read_alike_however_they_were_saved() {
    let clean = "a,b,label\n1.5,-2000,007\n0.25,3,NA\n";
    let utf16: Vec<u8> = format!("\u{feff}{}", clean.replace(',', "\t"))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let forms = [
        clean,
        "\u{feff}a,b,label\r\n1.5,-2000,007\r\n0.25,3,NA",
        "sep=;\na;b;label\n1,5;-2.000;007\n0,25;3;NA\n",
        "My results,,\n\n a , b , Label \n\"1.5\",\"-2,000\",\"007\"\n,,\n .25 , 3e0 , NA \n\n",
        ",a,b,label,\n0,1.5,-2000,007,\n1,0.25,3,NA,\n",
    ];
    for form in forms.map(str::as_bytes).into_iter().chain([&utf16[..]]) {
        let table = table(form).unwrap();
        assert_eq!(values(&table), [1.5, -2000.0, 0.25, 3.0]);
        assert_eq!(table.labels.unwrap(), ["007", "NA"]);
        assert_eq!(table.column_names.unwrap(), ["a", "b"]);
    }
}

#[test]
fn bad_tables_name_the_cause() {
    assert_fails_with(table("a,b,label\n1,2,x\n3,,y\n"), "line 3, column \"b\": the cell is empty");
    assert_fails_with(table("a,label\nNaN,x\n"), "\"NaN\" is not a finite number");
    assert_fails_with(table("a;label\n1,234;x\n"), "decimals or thousands");
    assert_fails_with(table("a,label\n1,5,x\n"), "line 2 has 3 cells");
    assert_fails_with(table("a,a,label\n1,5,x\n"), "more than one column");
    assert_fails_with(table("a,class\n1,x\n"), "\"label\" column");
    assert_fails_with(table(b"a,label\n1,caf\xe9\n"), "--encoding");
    assert_fails_with(table(""), "empty");
}

#[test]
fn accents_are_one_label_however_they_were_keyed() {
    assert_eq!(
        table("a,label\n1,\u{e3}\n2,a\u{303}\n3,d\n4,D\n").unwrap().labels.unwrap(),
        ["ã", "ã", "d", "D"]
    );
}

#[test]
fn columns_are_matched_by_name_for_a_model() {
    let folder = Folder::new();
    let (path, names) =
        (folder.write("new.csv", "note,B,a\nhello,2,1\n"), ["a", "b", "c"].map(String::from));
    assert_eq!(
        values(&Reader::default().table_for(&path, Some(&names[..2]), None).unwrap()),
        [1.0, 2.0]
    );
    assert_fails_with(Reader::default().table_for(&path, Some(&names), None), "column \"c\"");
}

#[test]
fn utterance_and_frame_columns_make_sequences() {
    let read = table("utterance,frame,a,label\nu,1,5,x\nv,0,7,y\nu,0,4,x\n").unwrap();
    let TableSamples::Sequences(sequences) = read.samples else { panic!("expected sequences") };
    assert_eq!(
        sequences.iter().map(|s| s.frames.as_slice()).collect::<Vec<_>>(),
        [&[4.0, 5.0][..], &[7.0]]
    );
    assert_eq!(read.labels.unwrap(), ["x", "y"]);
    assert_fails_with(table("utterance,frame,a,label\nu,0,5,x\nu,1,4,y\n"), "more than one label");
}

#[test]
fn libsvm_and_npz_tables() {
    assert_eq!(
        values(&table("+1 1:0.5 3:2 # note\n-1 2:7\n").unwrap()),
        [0.5, 0.0, 2.0, 0.0, 7.0, 0.0]
    );
    assert_fails_with(table("1 99999999999:1\n"), "limit");

    let (folder, labels) = (Folder::new(), ["ã".to_owned(), "sil".to_owned()]);
    numpy::write_npz(
        &folder.path("t.npz"),
        &Matrix::from_vec(2, 2, vec![1.0, 2.0, 3.0, 4.0]),
        &labels,
        None,
    )
    .unwrap();
    let bytes = std::fs::read(folder.path("t.npz")).unwrap();
    let read = table(&bytes).unwrap();
    assert_eq!((values(&read), read.labels.unwrap()), (vec![1.0, 2.0, 3.0, 4.0], labels.to_vec()));
    assert_fails_with(table(&bytes[..100]), "truncated");
}

#[test]
fn opposite_channels_do_not_cancel() {
    let (folder, left) = (Folder::new(), noise(500, 1));
    let right: Vec<f32> = left.iter().map(|sample| -sample).collect();
    let path = folder.write("stereo.wav", wav_bytes(&[&left, &right], 8_000));
    approx::assert_abs_diff_eq!(
        &Reader::default().clip(&path).unwrap().samples[..],
        &left[..],
        epsilon = 1e-4
    );
    let channel = |number| Reader { channel: Some(number), ..Reader::default() }.clip(&path);
    approx::assert_abs_diff_eq!(&channel(2).unwrap().samples[..], &right[..], epsilon = 1e-4);
    assert_fails_with(channel(3), "no channel 3");
}

#[test]
fn broken_audio_says_what_is_wrong() {
    let (folder, wav) = (Folder::new(), wav_bytes(&[&noise(9000, 1)], 16_000));
    assert_fails_with(
        Audio::read(folder.write("half.wav", &wav[..wav.len() / 2])),
        "half.wav: the audio file is truncated",
    );
    assert_fails_with(Audio::read(folder.write("none.wav", "")), "zero bytes");
    assert_fails_with(Audio::read(folder.write("text.wav", "some notes")), "not audio");
    assert_fails_with(Audio::read(folder.path("gone.wav")), "gone.wav");
}

#[test]
fn a_manifest_leads_to_segments_and_stretches() {
    let folder = Folder::new();
    folder.write("s1/a.wav", wav_bytes(&[&noise(8000, 1)], 8_000));
    folder.write("s1/a.phn", "0 2000 sil\r\n\r\n2000\t8000 aa\r\n");
    let manifest = folder.write("list.csv", "Path;speaker;start;end\ns1\\a.wav;ann;0,5;\n");
    let corpus = Reader::default().corpus(manifest).unwrap();
    let segments = corpus.segments().unwrap();
    assert_eq!(
        (segments.labels.unwrap(), segments.speakers.unwrap()),
        (vec!["aa".into()], vec!["ann".into()])
    );
    assert_eq!(segments.places[0].span, Span::new(0.25, 1.0));
    assert_eq!(
        corpus.utterances().unwrap().clips.with(0, |clip| Ok(clip.samples.len())).unwrap(),
        4000
    );

    folder.write("s1/._a.wav", "stray");
    folder.write("s1/a.phn", "0 16000 sil\n");
    folder.write("s2/b.wav", "");
    let listing = || Reader::default().corpus(folder.path("")).unwrap().segments();
    for words in ["2 recordings", "a.phn: the labels run to 2.00 s", "b.wav"] {
        assert_fails_with(listing(), words);
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn any_text_gives_a_finite_table_or_an_error(body in "[0-9a,;:.\"\t\r\n eé-]{0,40}") {
        if let Ok(table) = table(format!("a,label\n{body}")) {
            assert!(values(&table).iter().all(|value| value.is_finite()));
            assert!(table.labels.as_ref().is_none_or(|labels| labels.len() == values(&table).len()));
        }
    }
}
