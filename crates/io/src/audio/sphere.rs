//! NIST SPHERE, the format of TIMIT and the LDC's telephone corpora.

use std::collections::HashMap;
use std::fs::File;

use phonara_core::{Error, Result};

use super::container::unsupported;
use super::raw::{Coding, Layout, bytes_at};
use crate::limits;

pub(super) fn layout(file: &File) -> Result<Layout> {
    let damaged = |what: &str| Error::data(format!("the SPHERE header has no valid {what}"));
    let text =
        |bytes| bytes_at(file, 0, bytes).map(|start| String::from_utf8_lossy(&start).into_owned());
    let offset = text(16)?.split_whitespace().nth(1).and_then(|size| size.parse().ok());
    let offset = offset.filter(|&size| size >= 16).ok_or_else(|| damaged("size"))?;
    limits::HEADER_BYTES.check(offset)?;

    let header = text(offset)?;
    let lines =
        header.lines().take_while(|line| !line.starts_with("end_head")).map(str::split_whitespace);
    let fields: HashMap<&str, &str> =
        lines.filter_map(|mut words| Some((words.next()?, words.nth(1)?))).collect();
    let number = |name: &str, default: Option<f64>| {
        let value = fields.get(name).map_or(default, |value| value.parse().ok());
        value
            .filter(|value| (0.0..1e15).contains(value))
            .map(|value| value as u64)
            .ok_or_else(|| damaged(name))
    };
    let coding = match fields.get("sample_coding").copied().unwrap_or("pcm") {
        "pcm" => Coding::Signed,
        "ulaw" | "mu-law" => Coding::MuLaw,
        "alaw" => Coding::ALaw,
        other => return Err(unsupported(&format!("SPHERE coded as {other}"))),
    };
    let order = fields.get("sample_byte_format").copied().unwrap_or("01");
    if order.starts_with("shortpack") {
        return Err(unsupported("SPHERE coded as shortpack"));
    }
    Ok(Layout {
        coding,
        sample_bytes: number("sample_n_bytes", (coding != Coding::Signed).then_some(1.0))?,
        big_endian: order.ends_with('0'),
        channels: number("channel_count", Some(1.0))?,
        sample_rate: number("sample_rate", None)?.try_into().map_err(|_| damaged("sample_rate"))?,
        offset,
        // Writers to a pipe leave the count out, or at zero.
        frames: Some(number("sample_count", Some(0.0))?).filter(|&count| count > 0),
    })
}
