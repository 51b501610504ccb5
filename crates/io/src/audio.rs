//! Decoding audio files, recognised by their content.

use std::fs::File;
use std::io::{ErrorKind, Read, Seek};
use std::path::Path;

use phonara_core::{Clip, Error, Result};
use phonara_math::{add_scaled, dot};
use symphonia::core::codecs::audio::AudioCodecParameters;
use symphonia::core::errors::Error as DecodeError;
use symphonia::core::formats::probe::Hint;
use symphonia::core::formats::{FormatReader, TrackType};
use symphonia::core::io::MediaSourceStream;
use symphonia::core::packet::Packet;

use crate::Reader;
use crate::sphere::Sphere;

/// What the header of an audio file says.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AudioInfo {
    /// Samples per second.
    pub sample_rate: u32,
    /// Samples in each channel, if the header tells.
    pub frames: Option<u64>,
}

/// Decoded audio at full scale ±1.
#[derive(Clone, Debug, PartialEq)]
pub struct Audio {
    /// Samples per second.
    pub sample_rate: u32,
    /// The signal of each channel. There is at least one, and it is not empty.
    pub channels: Vec<Vec<f32>>,
}

enum Packets {
    /// A container and the number of its audio track.
    Track(Box<dyn FormatReader>, u32),
    Sphere(Sphere),
}

impl Packets {
    fn next(&mut self) -> Result<Option<Packet>> {
        match self {
            Self::Track(format, track) => loop {
                match format.next_packet().map_err(explain)? {
                    Some(packet) if packet.track_id != *track => {}
                    packet => return Ok(packet),
                }
            },
            Self::Sphere(sphere) => {
                Ok(sphere.next_bytes()?.map(|bytes| Packet::new(0, 0.into(), 0u32.into(), bytes)))
            }
        }
    }
}

struct Container {
    packets: Packets,
    codec: AudioCodecParameters,
    info: AudioInfo,
}

fn explain(error: DecodeError) -> Error {
    match error {
        DecodeError::IoError(cause) if cause.kind() == ErrorKind::UnexpectedEof => {
            Error::data("the audio file is truncated")
        }
        DecodeError::IoError(cause) => cause.into(),
        DecodeError::Unsupported(what) => Error::data(format!(
            "this is not audio that phonara can decode ({what}); convert it with `ffmpeg -i FILE out.wav`"
        )),
        other => Error::data(format!("the audio is damaged ({other})")),
    }
}

impl Container {
    fn open(path: &Path) -> Result<Self> {
        let (mut file, mut start) = (File::open(path)?, Vec::new());
        (&file).take(16).read_to_end(&mut start)?;
        file.rewind()?;
        if start.is_empty() {
            return Err(Error::data("the file is empty: it has zero bytes"));
        }
        if start.starts_with(Sphere::MAGIC) {
            let sphere = Sphere::open(file)?;
            let info = AudioInfo {
                sample_rate: sphere.codec.sample_rate.unwrap_or(1),
                frames: Some(sphere.frames),
            };
            return Ok(Self {
                codec: sphere.codec.clone(),
                packets: Packets::Sphere(sphere),
                info,
            });
        }
        let stream = MediaSourceStream::new(Box::new(file), Default::default());
        let format = symphonia::default::get_probe()
            .probe(&Hint::new(), stream, Default::default(), Default::default())
            .map_err(explain)?;
        let describe = || {
            let track = format.default_track(TrackType::Audio)?;
            let codec = track.codec_params.as_ref()?.audio()?.clone();
            let sample_rate = codec.sample_rate.filter(|&rate| rate > 0)?;
            Some((track.id, codec, AudioInfo { sample_rate, frames: track.num_frames }))
        };
        let (track, codec, info) = describe()
            .ok_or_else(|| Error::data("the file has no audio track with a sample rate"))?;
        Ok(Self { packets: Packets::Track(format, track), codec, info })
    }

    fn decode(mut self) -> Result<Audio> {
        let mut decoder = symphonia::default::get_codecs()
            .make_audio_decoder(&self.codec, &Default::default())
            .map_err(explain)?;
        let (mut channels, mut planes) = (Vec::<Vec<f32>>::new(), Vec::new());
        while let Some(packet) = self.packets.next()? {
            decoder.decode(&packet).map_err(explain)?.copy_to_vecs_planar::<f32>(&mut planes);
            channels.resize_with(planes.len().max(channels.len()), Vec::new);
            channels
                .iter_mut()
                .zip(&planes)
                .for_each(|(channel, plane)| channel.extend_from_slice(plane));
        }
        let frames = channels.first().map_or(0, Vec::len);
        match self.info.frames {
            Some(promised) if (frames as u64) < promised => Err(Error::data(format!(
                "the audio file is truncated: it holds {frames} of {promised} samples"
            ))),
            _ if frames == 0 => Err(Error::data("the file holds no audio samples")),
            _ if channels.iter().any(|channel| channel.len() != frames) => {
                Err(Error::data("the number of channels changes within the file"))
            }
            _ => Ok(Audio { sample_rate: self.info.sample_rate, channels }),
        }
    }
}

impl AudioInfo {
    /// Reads the header alone.
    ///
    /// # Errors
    /// If the file is missing, empty or not audio.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Container::open(path.as_ref())
            .map(|container| container.info)
            .map_err(|error| error.in_file(path))
    }
}

impl Audio {
    /// Decodes a file.
    ///
    /// # Errors
    /// If the file is missing, empty, truncated, damaged or not audio.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Container::open(path.as_ref())
            .and_then(Container::decode)
            .map_err(|error| error.in_file(path))
    }

    /// The mean of the channels. One wired with opposite polarity is inverted, or it would cancel.
    pub fn mix_down(mut self) -> Clip {
        if self.channels.len() == 1 {
            return Clip::new(self.channels.remove(0), self.sample_rate);
        }
        let inner = |a: &[f32], b: &[f32]| -> f64 {
            a.chunks(4096).zip(b.chunks(4096)).map(|(a, b)| f64::from(dot(a, b))).sum()
        };
        let mut mix = vec![0.0; self.channels.first().map_or(0, Vec::len)];
        for channel in &self.channels {
            let opposed =
                inner(&mix, channel) < -0.5 * (inner(&mix, &mix) * inner(channel, channel)).sqrt();
            add_scaled(
                &mut mix,
                if opposed { -1.0 } else { 1.0 } / self.channels.len() as f32,
                channel,
            );
        }
        Clip::new(mix, self.sample_rate)
    }
}

impl Reader {
    /// Decodes a file into one channel, at the file's own rate.
    ///
    /// # Errors
    /// Those of [`Audio::read`], and if the file lacks the chosen channel.
    pub fn clip(&self, path: impl AsRef<Path>) -> Result<Clip> {
        let mut audio = Audio::read(&path)?;
        let count = audio.channels.len();
        match self.channel {
            None => Ok(audio.mix_down()),
            Some(channel) if (1..=count).contains(&channel) => {
                Ok(Clip::new(audio.channels.swap_remove(channel - 1), audio.sample_rate))
            }
            Some(channel) => Err(Error::data(format!(
                "there is no channel {channel}: the file has channels 1 to {count}"
            ))
            .in_file(path)),
        }
    }
}
