//! The header of uncompressed WAV, in the forms that symphonia refuses: RF64, big-endian, odd sample
//! sizes, and streams whose writer could not go back to fill in the length.

use std::fs::File;

use phonara_core::{Error, Result};

use super::container::unsupported;
use super::raw::{Coding, Layout, bytes_at, number};
use crate::limits;

const EXTENSIBLE: u64 = 0xfffe;

/// What ffmpeg, SoX, arecord and others write for a length that they do not know.
fn is_placeholder(size: u64) -> bool {
    [0x7fff_0000..=0x8000_0024, 0xffff_0000..=0xffff_ffff].iter().any(|range| range.contains(&size))
}

fn cut_short() -> Error {
    Error::data("the audio file is truncated or damaged: its WAV header leads to no samples")
}

/// `None` for ADPCM and MP3, which symphonia unpacks.
pub(super) fn layout(file: &File, big_endian: bool) -> Result<Option<Layout>> {
    let length = file.metadata()?.len();
    let (mut position, mut format, mut data, mut long_size) = (12, None, None, None);
    for chunks in 0.. {
        limits::HEADER_ENTRIES.check(chunks)?;
        let chunk = bytes_at(file, position, 48)?;
        let size = number(&chunk, 4, 4, big_endian).ok_or_else(cut_short)?;
        match &chunk[..4] {
            b"fmt " => format = Some(chunk[8..].to_vec()),
            b"ds64" => long_size = number(&chunk, 16, 8, false),
            b"data" => data = Some((position + 8, size)),
            _ => {}
        }
        if format.is_some() && data.is_some() {
            break;
        }
        position += 8 + size;
        // Some writers leave out the byte that pads a chunk of odd size.
        position += u64::from(
            size % 2 == 1 && !bytes_at(file, position, 1)?.iter().any(u8::is_ascii_alphabetic),
        );
    }
    let (format, (offset, size)) = format.zip(data).ok_or_else(cut_short)?;
    let field = |offset, size| number(&format, offset, size, big_endian).ok_or_else(cut_short);
    let (channels, frame_bytes) = (field(2, 2)?, field(12, 2)?);
    // Fewer valid bits than the container holds lie at its top, so the container decides.
    let sample_bytes = field(14, 2)?.div_ceil(8).max(frame_bytes / channels.max(1));
    let coding = match if field(0, 2)? == EXTENSIBLE { field(24, 4)? } else { field(0, 2)? } {
        1 if sample_bytes == 1 => Coding::Unsigned,
        1 => Coding::Signed,
        3 => Coding::Float,
        6 => Coding::ALaw,
        7 => Coding::MuLaw,
        2 | 0x11 | 0x55 => return Ok(None),
        0x31 => return Err(unsupported("WAV coded as GSM 6.10")),
        tag => return Err(unsupported(&format!("WAV with the format tag {tag:#06x}"))),
    };
    let size = match long_size.filter(|_| size == u64::from(u32::MAX)).unwrap_or(size) {
        // An empty recording may be followed by more chunks, which are no samples.
        0 if [&b"LIST"[..], b"id3 ", b"ID3 "].contains(&&bytes_at(file, offset, 4)?[..]) => Some(0),
        0 | u64::MAX => None,
        size if is_placeholder(size) && (offset + size).abs_diff(length) > 1 << 16 => None,
        size => Some(size),
    };
    let frames = size.map(|size| size / (channels * sample_bytes).max(1));
    Ok(Some(Layout {
        coding,
        sample_bytes,
        big_endian,
        channels,
        sample_rate: field(4, 4)? as u32,
        offset,
        frames,
    }))
}
