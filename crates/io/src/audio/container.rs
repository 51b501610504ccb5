//! From a file to its packets, and to what it declares about their length.

use std::fs::File;
use std::io::{ErrorKind, Seek};
use std::path::Path;

use phonara_core::{Error, Result};
use symphonia::core::codecs::audio::AudioCodecParameters;
use symphonia::core::codecs::audio::well_known::CODEC_ID_OPUS;
use symphonia::core::errors::Error as DecodeError;
use symphonia::core::formats::probe::Hint;
use symphonia::core::formats::well_known::{
    FORMAT_ID_FLAC, FORMAT_ID_ISOMP4, FORMAT_ID_MP3, FORMAT_ID_OGG,
};
use symphonia::core::formats::{FormatReader, TrackType};
use symphonia::core::io::{MediaSource, MediaSourceStream, ReadOnlySource};
use symphonia::core::packet::Packet;

use super::raw::{RawPackets, bytes_at};
use super::{edit_list, opus, sphere, wav};

/// The first bytes of formats that are refused by name.
const OTHER_FORMATS: [(&[u8], &str); 8] = [
    (b".snd", "Sun AU audio"),
    (b"riff", "Wave64 (W64) audio"),
    (b"#!AMR", "AMR audio"),
    (b"\x30\x26\xb2\x75", "Windows Media audio"),
    (b"wvpk", "WavPack audio"),
    (b"MAC ", "Monkey's Audio"),
    (b"ajkg", "Shorten audio"),
    (b"FORMDS16", "CSL (NSP) audio"),
];

/// The start of a Matroska segment of unknown length, as browsers record it.
const OPEN_SEGMENTS: [&[u8]; 2] =
    [b"\x18\x53\x80\x67\x01\xff\xff\xff\xff\xff\xff\xff", b"\x18\x53\x80\x67\xff"];

pub(super) enum Packets {
    Track {
        format: Box<dyn FormatReader>,
        track: u32,
        /// Whether only the end of the file ends it.
        is_open_ended: bool,
    },
    Raw(RawPackets),
}

impl Packets {
    /// Whether a packet that was cut short is noticed without decoding it.
    pub(super) fn are_checked(&self) -> bool {
        let checked = [FORMAT_ID_OGG, FORMAT_ID_FLAC, FORMAT_ID_MP3, FORMAT_ID_ISOMP4];
        matches!(self, Self::Track { format, .. } if checked.contains(&format.format_info().format))
    }

    pub(super) fn next(&mut self) -> Result<Option<Packet>> {
        match self {
            Self::Track { format, track, is_open_ended } => loop {
                match format.next_packet() {
                    Ok(Some(packet)) if packet.track_id != *track => {}
                    Err(DecodeError::IoError(cause))
                        if *is_open_ended && cause.kind() == ErrorKind::UnexpectedEof =>
                    {
                        return Ok(None);
                    }
                    packet => return packet.map_err(explain),
                }
            },
            Self::Raw(raw) => {
                Ok(raw.next()?.map(|bytes| Packet::new(0, 0.into(), 0u32.into(), bytes)))
            }
        }
    }
}

pub(super) struct Container {
    pub(super) packets: Packets,
    pub(super) codec: AudioCodecParameters,
    /// Samples of encoder delay that the decoder leaves in.
    pub(super) delay: u64,
    /// The samples after the delay, if the file declares them.
    pub(super) frames: Option<u64>,
    /// Whether what follows those is padding.
    pub(super) ends_at_length: bool,
}

pub(super) fn unsupported(what: &str) -> Error {
    Error::data(format!(
        "this is {what}, which phonara cannot decode; convert it with `ffmpeg -i FILE out.wav`"
    ))
}

pub(super) fn truncated(present: u64, promised: u64) -> Error {
    Error::data(format!("the audio file is truncated: it holds {present} of {promised} samples"))
}

pub(super) fn explain(error: DecodeError) -> Error {
    match error {
        DecodeError::IoError(cause) if cause.kind() == ErrorKind::UnexpectedEof => {
            Error::data("the audio file is truncated")
        }
        DecodeError::IoError(cause) => cause.into(),
        DecodeError::ResetRequired => unsupported("several audio streams in a row"),
        DecodeError::Unsupported(what) if what.contains("missing") => {
            Error::data(format!("the audio file is truncated or damaged ({what})"))
        }
        DecodeError::Unsupported(what) => Error::data(format!(
            "this is not audio that phonara can decode ({what}); convert it with `ffmpeg -i FILE out.wav`"
        )),
        other => Error::data(format!("the audio is truncated or damaged ({other})")),
    }
}

fn probe(source: impl MediaSource + 'static) -> Result<Box<dyn FormatReader>> {
    let stream = MediaSourceStream::new(Box::new(source), Default::default());
    symphonia::default::get_probe()
        .probe(&Hint::new(), stream, Default::default(), Default::default())
        .map_err(explain)
}

impl Container {
    pub(super) fn open(path: &Path) -> Result<Self> {
        // Opening a pipe could wait for ever, and every reader here needs to seek.
        if !std::fs::metadata(path)?.is_file() {
            return Err(Error::data("this is a folder, pipe or device, not an audio file"));
        }
        let mut file = File::open(path)?;
        let start = bytes_at(&file, 0, 96)?;
        let layout = match &start[..] {
            [] => return Err(Error::data("the file is empty: it has zero bytes")),
            [b'N', b'I', b'S', b'T', b'_', ..] => Some(sphere::layout(&file)?),
            _ if start.get(8..12) == Some(b"WAVE") => {
                wav::layout(&file, start.starts_with(b"RIFX"))?
            }
            _ => None,
        };
        if let Some(layout) = layout {
            return layout.open(file);
        }
        if let Some((_, name)) = OTHER_FORMATS.iter().find(|(magic, _)| start.starts_with(magic)) {
            return Err(unsupported(name));
        }
        file.rewind()?;
        let mut format = probe(file)?;
        if format.format_info().format == FORMAT_ID_MP3 {
            // Where it can seek, symphonia guesses a missing length and cuts the audio to its guess.
            format = probe(ReadOnlySource::new(File::open(path)?))?;
        }
        let is_open_ended =
            OPEN_SEGMENTS.iter().any(|mark| start.windows(mark.len()).any(|bytes| bytes == *mark));
        Self::of_track(format, path, is_open_ended)
    }

    fn of_track(format: Box<dyn FormatReader>, path: &Path, is_open_ended: bool) -> Result<Self> {
        let missing = || Error::data("the file has no audio track");
        let (kind, track) = (
            format.format_info().format,
            format.default_track(TrackType::Audio).ok_or_else(missing)?,
        );
        let mut codec = track
            .codec_params
            .as_ref()
            .and_then(|codec| codec.audio())
            .ok_or_else(missing)?
            .clone();
        let (id, mut delay, mut frames, mut ends_at_length) =
            (track.id, 0, track.num_frames, false);
        if kind == FORMAT_ID_OGG {
            let end = frames.ok_or_else(|| {
                Error::data("the audio file is truncated: it lacks its last Ogg page")
            })?;
            frames = Some(end.saturating_sub(track.start_ts.get().max(0) as u64));
        }
        if codec.codec == CODEC_ID_OPUS {
            delay = opus::Head::parse(codec.extra_data.as_deref())?.delay;
            (codec.sample_rate, ends_at_length) = (Some(opus::RATE), true);
        }
        let mut declared = None;
        if kind == FORMAT_ID_ISOMP4
            && let Some(edit) =
                edit_list::read(&File::open(path)?, id, codec.sample_rate.unwrap_or(0))?
        {
            (delay, declared) = (edit.delay, edit.frames);
        }
        let available = frames.map(|frames| frames.saturating_sub(delay));
        let frames = available.map(|available| available.min(declared.unwrap_or(u64::MAX)));
        ends_at_length |= declared.is_some();
        Ok(Self {
            packets: Packets::Track { format, track: id, is_open_ended },
            codec,
            delay,
            frames,
            ends_at_length,
        })
    }
}
