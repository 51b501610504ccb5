//! Praat's TextGrid, in its long, short and chronological text forms.
//!
//! All three are a run of numbers and quoted strings. Whatever lies between those is commentary.

use std::io::{BufWriter, Read, Write};
use std::path::Path;

use phonara_core::{Error, Result, Span, files};

use super::{Segment, Tier};
use crate::text;

struct Values<'a> {
    text: &'a str,
    rest: &'a str,
}

impl Values<'_> {
    /// Moves to the next string or number, and says whether there is one.
    fn advance(&mut self) -> bool {
        loop {
            self.rest = self.rest.trim_start_matches(|c: char| c.is_whitespace() || c == '=');
            let skip_to = |is_end: fn(char) -> bool| {
                self.rest.find(is_end).map_or("", |end| &self.rest[end..])
            };
            self.rest = match self.rest.chars().next() {
                None => return false,
                Some('"' | '-' | '+' | '.' | '0'..='9') => return true,
                Some('!') => skip_to(|c| c == '\n' || c == '\r'),
                Some('[') => skip_to(|c| c == ']'),
                Some(_) => skip_to(|c| c.is_whitespace() || c == '=' || c == '['),
            };
        }
    }

    fn expected(&self, what: &str) -> Error {
        if self.rest.is_empty() {
            return Error::data(format!(
                "the TextGrid is truncated: it ends where {what} should follow"
            ));
        }
        let line = 1 + self.text[..self.text.len() - self.rest.len()].matches('\n').count();
        Error::data(format!("line {line}: expected {what} in this TextGrid"))
    }

    fn number<T: std::str::FromStr>(&mut self, what: &str) -> Result<T> {
        self.advance();
        let (word, rest) =
            self.rest.split_at(self.rest.find(char::is_whitespace).unwrap_or(self.rest.len()));
        let value = word.parse().map_err(|_| self.expected(what))?;
        self.rest = rest;
        Ok(value)
    }

    fn span(&mut self, is_point: bool) -> Result<Span> {
        // Adding zero turns the −0 that some editors write into 0.
        let start = self.number::<f64>("a time")? + 0.0;
        let end = if is_point { start } else { self.number::<f64>("a time")? + 0.0 };
        if start <= end && (end - start).is_finite() {
            Ok(Span::new(start, end))
        } else {
            Err(self.expected("an end at or after its start"))
        }
    }

    /// A quote within a string is doubled.
    fn string(&mut self) -> Result<String> {
        self.advance();
        let mut parts = Vec::new();
        while let Some(opened) = self.rest.strip_prefix('"') {
            let (part, rest) = opened
                .split_once('"')
                .ok_or_else(|| self.expected("a closing quote; is the file truncated?"))?;
            parts.push(part);
            self.rest = rest;
        }
        if parts.is_empty() {
            Err(self.expected("a quoted text"))
        } else {
            Ok(text::composed(&parts.join("\"").replace("\r\n", "\n")))
        }
    }

    /// An empty tier, whether it holds points, and its extent.
    fn tier(&mut self) -> Result<(Tier, bool, Span)> {
        let is_point = match self.string()?.as_str() {
            "IntervalTier" => false,
            "TextTier" => true,
            _ => return Err(self.expected("an IntervalTier or a TextTier")),
        };
        let name = self.string()?;
        self.span(false).map(|span| (Tier { name, segments: Vec::new() }, is_point, span))
    }

    fn segment(&mut self, is_point: bool) -> Result<Segment> {
        Ok(Segment { span: self.span(is_point)?, label: self.string()? })
    }
}

pub(super) fn parse(text: &str) -> Result<Vec<Tier>> {
    let mut values = Values { text, rest: text };
    let is_chronological = values.string()?.contains("chronological");
    if !is_chronological && values.string()? != "TextGrid" {
        return Err(Error::data("this Praat file holds no TextGrid"));
    }
    values.span(false)?;
    if values.rest.trim_start().trim_start_matches("tiers?").trim_start().starts_with("<absent>") {
        return Ok(Vec::new());
    }
    let mut tiers = Vec::new();
    for _ in 0..values.number::<usize>("the number of tiers")? {
        let (mut tier, is_point, span) = values.tier()?;
        for _ in
            0..if is_chronological { 0 } else { values.number::<usize>("the number of labels")? }
        {
            tier.segments.push(values.segment(is_point)?);
        }
        // Praat reads a tier without intervals as one empty interval.
        if tier.segments.is_empty() && !is_point && !is_chronological {
            tier.segments.push(Segment { span, label: String::new() });
        }
        tiers.push((tier, is_point));
    }
    while is_chronological && values.advance() {
        let number: usize = values.number("the number of a tier")?;
        let (tier, is_point) = tiers
            .get_mut(number.wrapping_sub(1))
            .ok_or_else(|| values.expected("the number of a tier"))?;
        tier.segments.push(values.segment(*is_point)?);
    }
    if values.advance() {
        return Err(values.expected("no more labels than were announced"));
    }
    Ok(tiers.into_iter().map(|(tier, _)| tier).collect())
}

pub(super) fn refuse_binary(path: &Path) -> Result<()> {
    let mut start = [0; 12];
    if std::fs::File::open(path)?.read_exact(&mut start).is_ok() && start == *b"ooBinaryFile" {
        return Err(Error::data("this is a binary TextGrid; in Praat, save it as a text file"));
    }
    Ok(())
}

/// The intervals that Praat requires: in order, without gaps or empty lengths, from 0 to `end`.
fn without_gaps(tier: &Tier, end: f64) -> Result<Vec<(Span, &str)>> {
    let mut segments: Vec<_> =
        tier.segments.iter().filter(|segment| segment.span.duration() > 0.0).collect();
    segments.sort_by(|a, b| a.span.start.total_cmp(&b.span.start));
    let (mut intervals, mut reached) = (Vec::new(), 0.0);
    for Segment { span, label } in segments {
        if span.start < reached {
            return Err(Error::data(format!(
                "segments overlap at {} s, which a TextGrid cannot show",
                span.start
            )));
        }
        intervals.extend([(Span::new(reached, span.start), ""), (*span, label)]);
        reached = span.end;
    }
    intervals.push((Span::new(reached, end), ""));
    intervals.retain(|(span, _)| span.duration() > 0.0);
    Ok(intervals)
}

/// Writes interval tiers that last at least `duration` seconds, replacing `path` in one step.
///
/// # Errors
/// If segments within a tier overlap, or the file cannot be written.
pub fn write_textgrid(path: &Path, tiers: &[Tier], duration: f64) -> Result<()> {
    let end = tiers
        .iter()
        .flat_map(|tier| &tier.segments)
        .map(|segment| segment.span.end)
        .fold(duration, f64::max);
    let quoted = |text: &str| format!("\"{}\"", text.replace('"', "\"\""));
    files::replace(path, |file| {
        let mut out = BufWriter::new(file);
        writeln!(
            out,
            "File type = \"ooTextFile\"\nObject class = \"TextGrid\"\n\nxmin = 0\nxmax = {end}"
        )?;
        writeln!(out, "tiers? <exists>\nsize = {}\nitem []:", tiers.len())?;
        for (tier, number) in tiers.iter().zip(1..) {
            let (name, intervals) = (quoted(&tier.name), without_gaps(tier, end)?);
            writeln!(out, "\titem [{number}]:\n\t\tclass = \"IntervalTier\"\n\t\tname = {name}")?;
            writeln!(
                out,
                "\t\txmin = 0\n\t\txmax = {end}\n\t\tintervals: size = {}",
                intervals.len()
            )?;
            for ((Span { start, end }, label), number) in intervals.into_iter().zip(1..) {
                writeln!(
                    out,
                    "\t\tintervals [{number}]:\n\t\t\txmin = {start}\n\t\t\txmax = {end}\n\t\t\ttext = {}",
                    quoted(label)
                )?;
            }
        }
        Ok(out.flush()?)
    })
}
