//! The encoder delay that an MP4 file declares, which symphonia does not report.

use std::fs::File;

use phonara_core::Result;

use super::raw::{bytes_at, number};
use crate::limits;

/// Which decoded samples are the recording.
pub(super) struct Edit {
    pub(super) delay: u64,
    pub(super) frames: Option<u64>,
}

/// The start of the body and the end of the box at the start of `bytes`, within `room` bytes.
fn extent(bytes: &[u8], room: u64) -> Option<(u64, u64)> {
    let (body, end) = match number(bytes, 0, 4, true)? {
        0 => (8, room),
        1 => (16, number(bytes, 8, 8, true)?),
        size => (8, size),
    };
    (body <= end && end <= room).then_some((body, end))
}

/// The bodies of the boxes of one kind within `parent`.
fn children<'a>(mut parent: &'a [u8], kind: &'a [u8; 4]) -> impl Iterator<Item = &'a [u8]> {
    let next = move || {
        let (body, end) = extent(parent, parent.len() as u64)?;
        let child = parent.split_off(..end as usize)?;
        Some((&child[4..8] == kind).then(|| &child[body as usize..]))
    };
    std::iter::from_fn(next).flatten()
}

fn descend<'a>(parent: &'a [u8], path: &[&'a [u8; 4]]) -> Option<&'a [u8]> {
    path.iter().try_fold(parent, |parent, kind| children(parent, kind).next())
}

/// The first field after the two dates of a header box: a time scale, or a track's number.
fn after_dates(header: &[u8]) -> Option<u64> {
    number(header, if *header.first()? == 1 { 20 } else { 12 }, 4, true).filter(|&value| value > 0)
}

fn from_edit_list(movie: &[u8], track: u32, rate: u32) -> Option<Edit> {
    let track = children(movie, b"trak")
        .find(|body| descend(body, &[b"tkhd"]).and_then(after_dates) == Some(track.into()))?;
    let list = descend(track, &[b"edts", b"elst"])?;
    let size = if *list.first()? == 1 { 8 } else { 4 };
    // A start of all ones marks a pause before the track.
    let mut edits = list.get(8..)?.chunks_exact(2 * size + 4).filter(|entry| entry[size] != 0xff);
    let first = edits.next()?;
    let samples = |ticks: u64, header| {
        Some((ticks as f64 * f64::from(rate) / after_dates(header)? as f64).round() as u64)
    };
    let frames = samples(number(first, 0, size, true)?, descend(movie, &[b"mvhd"])?);
    Some(Edit {
        delay: samples(number(first, size, size, true)?, descend(track, &[b"mdia", b"mdhd"])?)?,
        frames: frames.filter(|&frames| frames > 0 && edits.next().is_none()),
    })
}

/// Apple's encoders write hexadecimal fields instead: 0, the delay, the padding and the length.
fn from_itunes_tag(movie: &[u8]) -> Option<Edit> {
    let tag = movie.windows(8).position(|window| window == b"iTunSMPB")?;
    let text = descend(&movie[tag + 8..], &[b"data"])?.get(8..)?;
    let mut fields = str::from_utf8(text)
        .ok()?
        .split_whitespace()
        .map(|field| u64::from_str_radix(field, 16).ok());
    Some(Edit { delay: fields.nth(1)??, frames: fields.nth(1)?.filter(|&frames| frames > 0) })
}

pub(super) fn read(file: &File, track: u32, rate: u32) -> Result<Option<Edit>> {
    let (length, mut position) = (file.metadata()?.len(), 0);
    loop {
        let start = bytes_at(file, position, 16)?;
        let Some((body, end)) = extent(&start, length - position) else { return Ok(None) };
        if start.get(4..8) == Some(b"moov") {
            limits::HEADER_BYTES.check(end)?;
            let movie = bytes_at(file, position + body, end - body)?;
            let edit = from_edit_list(&movie, track, rate).filter(|edit| edit.delay > 0);
            return Ok(edit.or_else(|| from_itunes_tag(&movie)));
        }
        position += end;
    }
}
