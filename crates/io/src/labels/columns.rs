//! The label formats that have one segment on each line.

use std::collections::{BTreeMap, HashMap};

use phonara_core::{Error, Result, Span};

use super::{Segment, Tier};
use crate::sheet::unquoted;
use crate::text::{self, lines};

const HTK_UNITS_PER_SECOND: f64 = 1e7;

type Line<'a> = (usize, &'a str);

fn malformed((number, line): Line<'_>, wanted: &str) -> Error {
    Error::data(format!("line {number}: \"{}\" is not {wanted}", text::excerpt(line)))
}

/// Audacity follows its user's language, and may write a decimal comma.
fn time(field: &str) -> Option<f64> {
    field.replace(',', ".").parse().ok().filter(|time: &f64| time.is_finite())
}

fn segment(start: f64, end: f64, label: &str) -> Option<Segment> {
    (start <= end && end.is_finite())
        .then(|| Segment { span: Span::new(start, end), label: text::name(label) })
}

/// The first word, and the rest.
fn split_word(line: &str) -> (&str, &str) {
    line.split_once(char::is_whitespace)
        .map_or((line, ""), |(word, rest)| (word, rest.trim_start()))
}

pub(super) fn timit(text: &str, rate: f64) -> Result<Vec<Segment>> {
    let parse = |line: &str| {
        let (start, rest) = split_word(line);
        let (end, label) = split_word(rest);
        let seconds = |sample: &str| sample.parse::<u64>().ok().map(|sample| sample as f64 / rate);
        segment(seconds(start)?, seconds(end)?, label).filter(|_| !label.is_empty())
    };
    lines(text)
        .map(|line| {
            parse(line.1)
                .ok_or_else(|| malformed(line, "a first sample, a later end sample and a label"))
        })
        .collect()
}

pub(super) fn is_audacity(line: &str) -> bool {
    line.split('\t').take(2).filter_map(time).count() == 2
}

pub(super) fn audacity(text: &str) -> Result<Vec<Segment>> {
    let parse = |line: &str| {
        let mut fields = line.splitn(3, '\t');
        segment(time(fields.next()?)?, time(fields.next()?)?, fields.next().unwrap_or(""))
    };
    // A line that starts with a backslash holds the frequencies of the label before it.
    let labels = lines(text).filter(|(_, line)| !line.starts_with('\\'));
    labels
        .map(|line| {
            parse(line.1)
                .ok_or_else(|| malformed(line, "a start, a later end and a label between tabs"))
        })
        .collect()
}

/// One tier for each alternative transcription. Scores and higher levels are passed over.
pub(super) fn htk(lines: &[Line<'_>]) -> Result<Vec<Tier>> {
    let times = || {
        lines
            .iter()
            .flat_map(|(_, line)| line.split_whitespace().take(2))
            .filter_map(|field| Some((field, time(field)?)))
    };
    // Other tools write seconds in the same layout. No recording is a day long, or 10 ms short.
    let in_seconds =
        times().any(|(field, _)| field.contains(['.', ','])) && times().all(|(_, time)| time < 1e5);
    let unit = if in_seconds { 1.0 } else { HTK_UNITS_PER_SECOND };
    let parse = |&line: &Line<'_>| {
        let mut fields = line.1.split_whitespace();
        let (Some(start), Some(end)) = (fields.next().and_then(time), fields.next().and_then(time))
        else {
            return Err(malformed(
                line,
                "a start, an end and a label; a transcript without times must be aligned first",
            ));
        };
        segment(start / unit, end / unit, fields.next().map_or("", unquoted))
            .ok_or_else(|| malformed(line, "a start and a later end"))
    };
    let tier = |(lines, number): (&[Line<'_>], usize)| {
        let name = if number == 1 { "phones".into() } else { format!("alternative {number}") };
        Ok(Tier { name, segments: lines.iter().map(parse).collect::<Result<_>>()? })
    };
    lines.split(|(_, line)| *line == "///").zip(1..).map(tier).collect()
}

/// The first transcription of each file that a master label file names.
pub(super) fn mlf(text: &str) -> Result<Vec<Tier>> {
    let lines: Vec<_> = lines(text).filter(|(_, line)| *line != "#!MLF!#").collect();
    let tier = |entry: &[Line<'_>]| match entry {
        [(_, pattern), labels @ .., (_, ".")]
            if !pattern.contains("->") && !pattern.contains("=>") =>
        {
            Ok(Tier { name: text::name(unquoted(pattern)), ..htk(labels)?.swap_remove(0) })
        }
        _ => Err(malformed(
            entry[0],
            "a file name followed by labels and a line with a full stop; is the file truncated?",
        )),
    };
    lines.split_inclusive(|(_, line)| *line == ".").map(tier).collect()
}

/// Its header ends with a line that holds only `#`.
pub(super) fn is_xlabel(text: &str) -> bool {
    let header = lines(text).take(30).take_while(|(_, line)| time(split_word(line).0).is_none());
    header.map(|(_, line)| line).any(|line| line == "#")
}

/// Each line has an end, a colour and a label. A segment starts where the one before it ends.
pub(super) fn xlabel(text: &str) -> Result<Vec<Segment>> {
    let (mut lines, mut separator, mut start) = (lines(text), None, 0.0);
    for (_, line) in lines.by_ref().take_while(|(_, line)| *line != "#") {
        if let ("separator" | "seperator", mark) = split_word(line) {
            separator = mark.chars().next();
        }
    }
    let mut parse = |line: &str| {
        let (end, rest) = split_word(line);
        let (end, label) = (time(end)?, split_word(rest).1.split(|c| Some(c) == separator).next()?);
        segment(std::mem::replace(&mut start, end), end, label)
    };
    lines
        .map(|line| {
            parse(line.1).ok_or_else(|| malformed(line, "a later end, a colour and a label"))
        })
        .collect()
}

/// One tier for each recording, or for each of its channels, named `recording:channel`, if it has several.
pub(super) fn ctm(text: &str) -> Result<Vec<Tier>> {
    let (mut places, mut recordings) =
        (HashMap::new(), Vec::<(&str, BTreeMap<&str, Vec<Segment>>)>::new());
    for line in lines(text).filter(|(_, line)| !line.starts_with(";;")) {
        let parse = || {
            let [recording, channel, start, length, label, ..] =
                line.1.split_whitespace().collect::<Vec<_>>()[..]
            else {
                return None;
            };
            // Rounding to nanoseconds makes each end equal the next start.
            Some((
                recording,
                channel,
                segment(time(start)?, ((time(start)? + time(length)?) * 1e9).round() / 1e9, label)?,
            ))
        };
        let (recording, channel, segment) = parse().ok_or_else(|| {
            malformed(line, "a recording, a channel, a start, a duration and a label")
        })?;
        let place = *places.entry(recording).or_insert_with(|| {
            recordings.push((recording, BTreeMap::new()));
            recordings.len() - 1
        });
        recordings[place].1.entry(channel).or_default().push(segment);
    }
    let mut tiers = Vec::new();
    for (recording, channels) in recordings {
        let (recording, several) = (text::name(recording), channels.len() > 1);
        let name =
            |channel| if several { format!("{recording}:{channel}") } else { recording.clone() };
        tiers.extend(
            channels.into_iter().map(|(channel, segments)| Tier { name: name(channel), segments }),
        );
    }
    Ok(tiers)
}
