//! Uncompressed samples behind a header that phonara parses itself.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};

use phonara_core::{Error, Result};
use symphonia::core::audio::Channels;
use symphonia::core::codecs::audio::well_known::*;
use symphonia::core::codecs::audio::{AudioCodecId, AudioCodecParameters};

use super::container::{Container, Packets, truncated};
use crate::limits;

const PACKET_FRAMES: u64 = 4096;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Coding {
    Signed,
    Unsigned,
    Float,
    MuLaw,
    ALaw,
}

/// What a header says.
pub(super) struct Layout {
    pub(super) coding: Coding,
    pub(super) sample_bytes: u64,
    pub(super) big_endian: bool,
    pub(super) channels: u64,
    pub(super) sample_rate: u32,
    /// Where the samples start.
    pub(super) offset: u64,
    /// `None` if they run to the end of the file.
    pub(super) frames: Option<u64>,
}

pub(super) struct RawPackets {
    file: File,
    frame_bytes: u64,
    frames_left: u64,
}

impl Layout {
    fn codec(&self) -> Option<AudioCodecId> {
        let by_order = match (self.coding, self.sample_bytes) {
            (Coding::MuLaw, 1) => [CODEC_ID_PCM_MULAW; 2],
            (Coding::ALaw, 1) => [CODEC_ID_PCM_ALAW; 2],
            (Coding::Unsigned, 1) => [CODEC_ID_PCM_U8; 2],
            (Coding::Signed, 1) => [CODEC_ID_PCM_S8; 2],
            (Coding::Signed, 2) => [CODEC_ID_PCM_S16LE, CODEC_ID_PCM_S16BE],
            (Coding::Signed, 3) => [CODEC_ID_PCM_S24LE, CODEC_ID_PCM_S24BE],
            (Coding::Signed, 4) => [CODEC_ID_PCM_S32LE, CODEC_ID_PCM_S32BE],
            (Coding::Float, 4) => [CODEC_ID_PCM_F32LE, CODEC_ID_PCM_F32BE],
            (Coding::Float, 8) => [CODEC_ID_PCM_F64LE, CODEC_ID_PCM_F64BE],
            _ => return None,
        };
        Some(by_order[usize::from(self.big_endian)])
    }

    pub(super) fn open(self, mut file: File) -> Result<Container> {
        limits::CHANNELS.check(self.channels)?;
        let id = self.codec().filter(|_| self.channels > 0).ok_or_else(|| {
            Error::data(format!(
                "the audio header is damaged: it has {} channels of {}-byte samples",
                self.channels, self.sample_bytes
            ))
        })?;
        let frame_bytes = self.channels * self.sample_bytes;
        let present = file.metadata()?.len().saturating_sub(self.offset) / frame_bytes;
        let frames = self.frames.unwrap_or(present);
        if frames > present {
            return Err(truncated(present, frames));
        }
        let is_companded = matches!(self.coding, Coding::MuLaw | Coding::ALaw);
        let mut codec = AudioCodecParameters::new();
        codec
            .for_codec(id)
            .with_sample_rate(self.sample_rate)
            .with_channels(Channels::Discrete(self.channels as u16))
            .with_max_frames_per_packet(PACKET_FRAMES)
            .with_bits_per_sample(if is_companded { 16 } else { 8 * self.sample_bytes as u32 });
        file.seek(SeekFrom::Start(self.offset))?;
        let packets = Packets::Raw(RawPackets { file, frame_bytes, frames_left: frames });
        Ok(Container { packets, codec, delay: 0, frames: Some(frames), ends_at_length: false })
    }
}

impl RawPackets {
    /// The bytes of the next frames, until there are none.
    pub(super) fn next(&mut self) -> Result<Option<Vec<u8>>> {
        let frames = self.frames_left.min(PACKET_FRAMES);
        let mut bytes = vec![0; (frames * self.frame_bytes) as usize];
        self.file.read_exact(&mut bytes)?;
        self.frames_left -= frames;
        Ok((frames > 0).then_some(bytes))
    }
}

/// At most `count` bytes from `offset` on.
pub(super) fn bytes_at(mut file: &File, offset: u64, count: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(count.min(1 << 16) as usize);
    file.seek(SeekFrom::Start(offset))?;
    file.take(count).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The unsigned number in `size` bytes at `offset`, if there are that many.
pub(super) fn number(bytes: &[u8], offset: usize, size: usize, big_endian: bool) -> Option<u64> {
    let (digits, push) = (bytes.get(offset..offset + size)?.iter(), |value: u64, &byte: &u8| {
        value << 8 | u64::from(byte)
    });
    Some(if big_endian { digits.fold(0, push) } else { digits.rev().fold(0, push) })
}
