//! NIST SPHERE, the format of TIMIT and the LDC's telephone corpora.

use std::collections::HashMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};

use phonara_core::{Error, Result};
use symphonia::core::audio::Channels;
use symphonia::core::codecs::audio::{AudioCodecId, AudioCodecParameters, well_known};

const MAX_HEADER: u64 = 1 << 20;
const PACKET_FRAMES: u64 = 4096;

/// The samples that follow a SPHERE header.
pub(crate) struct Sphere {
    file: File,
    pub(crate) codec: AudioCodecParameters,
    pub(crate) frames: u64,
    frame_bytes: u64,
    left: u64,
}

fn codec_of(coding: &str, bytes: u64, big_endian: bool) -> Option<AudioCodecId> {
    Some(match (coding, bytes, big_endian) {
        ("ulaw" | "mu-law", 1, _) => well_known::CODEC_ID_PCM_MULAW,
        ("alaw", 1, _) => well_known::CODEC_ID_PCM_ALAW,
        ("pcm", 1, _) => well_known::CODEC_ID_PCM_S8,
        ("pcm", 2, false) => well_known::CODEC_ID_PCM_S16LE,
        ("pcm", 2, true) => well_known::CODEC_ID_PCM_S16BE,
        ("pcm", 3, false) => well_known::CODEC_ID_PCM_S24LE,
        ("pcm", 3, true) => well_known::CODEC_ID_PCM_S24BE,
        ("pcm", 4, false) => well_known::CODEC_ID_PCM_S32LE,
        ("pcm", 4, true) => well_known::CODEC_ID_PCM_S32BE,
        _ => return None,
    })
}

impl Sphere {
    pub(crate) const MAGIC: &[u8] = b"NIST_1A";

    pub(crate) fn open(mut file: File) -> Result<Self> {
        let damaged = |what: &str| Error::data(format!("the SPHERE header has no valid {what}"));
        let mut read_text = |bytes: u64| -> Result<String> {
            let mut start = Vec::new();
            file.rewind()?;
            (&file).take(bytes).read_to_end(&mut start)?;
            Ok(String::from_utf8_lossy(&start).into_owned())
        };
        let size = read_text(16)?.split_whitespace().nth(1).and_then(|size| size.parse().ok());
        let size =
            size.filter(|size| (16..=MAX_HEADER).contains(size)).ok_or_else(|| damaged("size"))?;
        let header = read_text(size)?;
        let lines = header
            .lines()
            .take_while(|line| !line.starts_with("end_head"))
            .map(str::split_whitespace);
        let fields: HashMap<&str, &str> =
            lines.filter_map(|mut words| Some((words.next()?, words.nth(1)?))).collect();
        let number = |name: &str, default: Option<f64>, most: f64| {
            let value = fields.get(name).map_or(default, |value| value.parse().ok());
            value
                .filter(|value| (1.0..=most).contains(value))
                .map(|value| value as u64)
                .ok_or_else(|| damaged(name))
        };

        let coding = fields.get("sample_coding").copied().unwrap_or("pcm");
        let (channels, bytes) = (
            number("channel_count", Some(1.0), 64.0)?,
            number("sample_n_bytes", Some(1.0).filter(|_| coding != "pcm"), 8.0)?,
        );
        let big_endian = fields.get("sample_byte_format").is_some_and(|order| order.ends_with('0'));
        let id = codec_of(coding, bytes, big_endian).ok_or_else(|| {
            Error::data(format!("this SPHERE file is coded as {coding}, which phonara cannot decode; convert it with `ffmpeg -i FILE out.wav`"))
        })?;
        let mut codec = AudioCodecParameters::new();
        codec
            .for_codec(id)
            .with_sample_rate(number("sample_rate", None, 1e7)? as u32)
            .with_channels(Channels::Discrete(channels as u16));
        codec.with_max_frames_per_packet(PACKET_FRAMES).with_bits_per_sample(if coding == "pcm" {
            8 * bytes as u32
        } else {
            16
        });
        let present = file.metadata()?.len().saturating_sub(size) / (channels * bytes);
        let frames = number("sample_count", Some(present as f64), 1e15)?;
        file.seek(SeekFrom::Start(size))?;
        Ok(Self { file, codec, frames, frame_bytes: channels * bytes, left: frames.min(present) })
    }

    /// The bytes of the next frames, until there are none.
    pub(crate) fn next_bytes(&mut self) -> Result<Option<Vec<u8>>> {
        let frames = self.left.min(PACKET_FRAMES);
        let mut bytes = vec![0; (frames * self.frame_bytes) as usize];
        self.file.read_exact(&mut bytes)?;
        self.left -= frames;
        Ok((frames > 0).then_some(bytes))
    }
}
