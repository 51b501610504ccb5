//! Finding the labels of a recording, and checking that they fit it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use phonara_core::{Error, Result, Span};

use super::{EXTENSIONS, Format, Segment, Tier};
use crate::corpus::{AUDIO_EXTENSIONS, files_within};
use crate::{AudioInfo, Entry, Reader, text};

/// `path` without its extension, or both of them for a converted copy named like `SI1027.WAV.wav`.
fn stems(path: &Path) -> impl Iterator<Item = PathBuf> + Clone + use<> {
    let stem = path.with_extension("");
    let inner = text::has_extension(&stem, &AUDIO_EXTENSIONS).then(|| stem.with_extension(""));
    [stem].into_iter().chain(inner)
}

/// The files beside `path` that differ from it only in having one of these extensions.
pub(super) fn siblings<'a>(
    path: &Path,
    extensions: &'a [&str],
) -> impl Iterator<Item = PathBuf> + use<'a> {
    let spellings = extensions.iter().flat_map(|extension| {
        [extension.to_string(), extension.to_uppercase(), extension.to_lowercase()]
    });
    let stems = stems(path);
    spellings
        .flat_map(move |extension| {
            stems.clone().map(move |stem| stem.with_added_extension(&extension))
        })
        .filter(|candidate| candidate.is_file())
}

fn base_name(stem: &Path) -> String {
    text::name(&stem.file_name().unwrap_or_default().to_string_lossy())
}

/// Label files or tiers, by the last part of the path that names their recording.
struct Index<T>(HashMap<String, Vec<(PathBuf, T)>>);

impl<T> Index<T> {
    fn new(items: impl IntoIterator<Item = (PathBuf, T)>) -> Self {
        let mut index = HashMap::<_, Vec<_>>::new();
        items
            .into_iter()
            .for_each(|(stem, item)| index.entry(base_name(&stem)).or_default().push((stem, item)));
        Self(index)
    }

    /// The items of the stem that shares the most trailing folders with this one.
    fn find(&self, stem: &Path) -> Result<Vec<&T>> {
        let named = self.0.get(&base_name(stem)).map_or(&[][..], Vec::as_slice);
        let shared = |other: &Path| {
            other.iter().rev().zip(stem.iter().rev()).skip(1).take_while(|(a, b)| a == b).count()
        };
        let most = named.iter().map(|(other, _)| shared(other)).max();
        let best: Vec<_> = named.iter().filter(|(other, _)| Some(shared(other)) == most).collect();
        match best.iter().find(|(other, _)| *other != best[0].0) {
            Some((other, _)) => Err(Error::data(format!(
                "the labels of both {} and {} could be its own",
                best[0].0.display(),
                other.display()
            ))),
            None => Ok(best.into_iter().map(|(_, item)| item).collect()),
        }
    }
}

enum Place {
    Beside,
    Folder(Index<PathBuf>),
    /// One file with the labels of many recordings.
    Shared(PathBuf, Format, Index<Tier>),
}

/// Where the labels of a corpus lie.
pub(crate) struct LabelSource<'a> {
    reader: &'a Reader,
    place: Place,
}

fn by_recording(tiers: Vec<Tier>, format: Format) -> Index<Tier> {
    let stem = |name: &str| match format {
        Format::Mlf => Path::new(&name.replace('\\', "/")).with_extension(""),
        _ => PathBuf::from(
            name.rsplit_once(':')
                .filter(|(_, channel)| channel.len() == 1)
                .map_or(name, |(recording, _)| recording),
        ),
    };
    Index::new(tiers.into_iter().map(|tier| (stem(&tier.name), tier)))
}

impl<'a> LabelSource<'a> {
    /// The reader's choice. Otherwise, if the first recording has nothing beside it, the only MLF
    /// or CTM file in the corpus's `folder`.
    pub(crate) fn new(reader: &'a Reader, folder: &Path, first: Option<&Entry>) -> Result<Self> {
        let only_list = || {
            let listed = std::fs::read_dir(Path::new(".").join(folder))
                .ok()?
                .flatten()
                .map(|item| item.path());
            let lists: Vec<_> = listed
                .filter(|path| {
                    text::has_extension(path, &["mlf", "ctm"]) && !base_name(path).starts_with('.')
                })
                .collect();
            <[PathBuf; 1]>::try_from(lists).ok().map(|[only]| only)
        };
        let beside = Self { reader, place: Place::Beside };
        let is_unlabelled = first
            .is_some_and(|entry| beside.best_file(siblings(&entry.path, &EXTENSIONS)).is_none());
        let place = match reader.labels.clone().or_else(|| is_unlabelled.then(only_list).flatten())
        {
            None => Place::Beside,
            Some(path) if path.is_dir() => {
                let files = files_within(&path, &EXTENSIONS)?;
                Place::Folder(Index::new(
                    files.into_iter().map(|file| (file.with_extension(""), file)),
                ))
            }
            Some(path) => match reader.labels_and_format(&path, 1)? {
                (tiers, format @ (Format::Mlf | Format::Ctm)) => {
                    Place::Shared(path, format, by_recording(tiers, format))
                }
                _ => {
                    return Err(Error::setting(
                        "labels",
                        "name an MLF file, a CTM file or a folder; other label files lie beside their audio",
                    ));
                }
            },
        };
        Ok(Self { reader, place })
    }

    fn best_file(&self, candidates: impl Iterator<Item = PathBuf>) -> Option<PathBuf> {
        let rank = |path: &PathBuf| {
            EXTENSIONS.iter().position(|extension| text::has_extension(path, &[extension]))
        };
        let mut usable = candidates
            .filter(|path| !text::has_extension(path, &["txt"]) || self.reader.is_label_file(path));
        if matches!(self.place, Place::Beside) { usable.next() } else { usable.min_by_key(rank) }
    }

    /// The labelled segments of a recording, and the file that holds them.
    pub(crate) fn segments(
        &self,
        entry: &Entry,
        audio: AudioInfo,
    ) -> Result<(Vec<Segment>, PathBuf)> {
        let path = match &self.place {
            Place::Beside => self.best_file(siblings(&entry.path, &EXTENSIONS)),
            Place::Folder(index) => {
                let found =
                    stems(&entry.path).map(|stem| index.find(&stem)).collect::<Result<Vec<_>>>()?;
                self.best_file(found.into_iter().flatten().cloned())
            }
            Place::Shared(path, ..) => Some(path.clone()),
        };
        let path = path.ok_or_else(|| Error::data("found no label file for it (.phn, .TextGrid, .lab, .ctm or Audacity .txt); if labels lie elsewhere, give --labels"))?;
        let read = || {
            let (mut segments, format) = match &self.place {
                Place::Shared(_, format, index) => (self.of_recording(index, entry)?, *format),
                _ => match self.reader.labels_and_format(&path, audio.sample_rate)? {
                    (tiers, format @ (Format::Mlf | Format::Ctm)) if tiers.len() > 1 => {
                        (self.of_recording(&by_recording(tiers, format), entry)?, format)
                    }
                    (tiers, format) => (self.of_tier(tiers)?, format),
                },
            };
            require_fit(&segments, format, audio)?;
            segments.iter_mut().for_each(|segment| segment.label = text::name(&segment.label));
            segments.retain(|segment| !segment.label.is_empty() && segment.span.duration() > 0.0);
            Ok(segments)
        };
        Ok((read().map_err(|error: Error| error.in_file(&path))?, path))
    }

    fn of_recording(&self, index: &Index<Tier>, entry: &Entry) -> Result<Vec<Segment>> {
        // Times under the name of an utterance count from its own start.
        let names = entry.names.iter().map(|(name, start)| (PathBuf::from(name), *start));
        for (stem, offset) in names.chain(stems(&entry.path).map(|stem| (stem, 0.0))) {
            let tier = match (&index.find(&stem)?[..], self.reader.channel) {
                ([], _) => continue,
                ([only], _) => *only,
                (channels, Some(channel))
                    if (1..=channels.len()).contains(&channel)
                        && channels[0].name != channels[1].name =>
                {
                    channels[channel - 1]
                }
                _ => {
                    return Err(Error::data(format!(
                        "\"{}\" is labelled more than once; if that is by channel, give --channel",
                        base_name(&stem)
                    )));
                }
            };
            let moved = |Segment { span, label }: &Segment| Segment {
                span: Span::new(offset + span.start, offset + span.end),
                label: label.clone(),
            };
            return Ok(tier.segments.iter().map(moved).collect());
        }
        Err(Error::data(format!("there are no labels for {}", entry.path.display())))
    }

    fn of_tier(&self, mut tiers: Vec<Tier>) -> Result<Vec<Segment>> {
        let matching = |accept: &dyn Fn(usize, &Tier) -> bool| {
            (0..tiers.len()).filter(|&i| accept(i, &tiers[i])).collect::<Vec<_>>()
        };
        let has_intervals =
            |tier: &Tier| tier.segments.iter().any(|segment| segment.span.duration() > 0.0);
        let is_phones = |tier: &Tier| {
            let kind = tier.name.rsplit(" - ").next().unwrap_or_default().trim().to_lowercase();
            ["phones", "phone", "phonemes", "phoneme"].contains(&kind.as_str())
        };
        let searches = match self.reader.tier.as_deref().map(text::name) {
            Some(name) => vec![
                matching(&|_, tier| tier.name == name),
                matching(&|_, tier| tier.name.trim().to_lowercase() == name.to_lowercase()),
                matching(&|i, _| name.parse() == Ok(i + 1)),
            ],
            None => {
                vec![matching(&|_, tier| is_phones(tier)), matching(&|_, tier| has_intervals(tier))]
            }
        };
        match searches.into_iter().find(|found| !found.is_empty()).as_deref() {
            Some(&[only]) if has_intervals(&tiers[only]) => Ok(tiers.swap_remove(only).segments),
            _ if !tiers.iter().any(has_intervals) => {
                Err(Error::data("the file holds no labelled stretches"))
            }
            _ => {
                let names: Vec<_> = tiers
                    .iter()
                    .zip(1..)
                    .take(50)
                    .map(|(tier, number)| format!("{number} \"{}\"", text::excerpt(&tier.name)))
                    .collect();
                Err(Error::data(format!(
                    "choose one tier of intervals with --tier, by its name or number: {}",
                    names.join(", ")
                )))
            }
        }
    }
}

fn require_fit(segments: &[Segment], format: Format, audio: AudioInfo) -> Result<()> {
    let (rate, duration) = (audio.sample_rate, audio.duration());
    let (start, end) = segments.iter().fold((0.0, 0.0), |(start, end), Segment { span, .. }| {
        (span.start.min(start), span.end.max(end))
    });
    let problem = if segments.is_empty() {
        "the file holds no labels".to_owned()
    } else if start < 0.0 {
        format!(
            "the labels start at {start} s, before the audio; were they cut from a longer recording?"
        )
    } else if end > duration + Span::OVERRUN {
        let cause = match format {
            _ if end > 100.0 * duration => "their times are in another unit".to_owned(),
            Format::Timit => {
                format!("it is truncated, or was resampled to {rate} Hz after labelling")
            }
            _ => "it is truncated, or they belong to another recording".to_owned(),
        };
        format!("the labels run to {end:.2} s, but the audio lasts {duration:.2} s; {cause}")
    } else if format == Format::Htk
        && end < 0.01 * duration
        && segments.iter().all(|segment| segment.span.duration() < 0.01)
    {
        format!(
            "the labels stop at {end} s of {duration:.2} s; HTK counts 100 ns, so if these are sample numbers, name the file .phn"
        )
    } else if let Some(original) =
        rate_that_fits(end, duration, rate).filter(|_| format == Format::Timit)
    {
        format!(
            "the labels stop at {end:.2} s of {duration:.2} s, and would fit at {original} Hz; scale their sample numbers to the audio's {rate} Hz"
        )
    } else {
        return Ok(());
    };
    Err(Error::data(problem))
}

/// The lower, common rate at which labels that stop early would end with the audio. It means that
/// the audio was upsampled after labelling, and every label would land in the wrong place.
fn rate_that_fits(end: f64, duration: f64, rate: u32) -> Option<u32> {
    let fits = |&original: &u32| {
        let scaled_end = end * f64::from(rate) / f64::from(original);
        original < rate
            && duration - end > 5.0 * Span::OVERRUN
            && (scaled_end - duration).abs() < Span::OVERRUN
    };
    [8_000, 16_000, 22_050].into_iter().find(fits)
}
