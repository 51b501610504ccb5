//! Features as a picture: rows from left to right, and columns from the bottom up.

use std::io::Write;
use std::path::Path;

use base64::Engine;
use maud::html;
use phonara::{Error, Matrix, Result};

const WIDTH: usize = 1000;
const HEIGHT: usize = 320;
/// From the lowest value to the highest.
const COLOURS: [[f32; 3]; 5] = [
    [20.0, 14.0, 54.0],
    [59.0, 82.0, 139.0],
    [33.0, 145.0, 140.0],
    [94.0, 201.0, 98.0],
    [253.0, 231.0, 37.0],
];

/// Whether `path` is named like a picture.
pub fn is_wanted(path: &Path) -> bool {
    path.extension().is_some_and(|extension| {
        ["svg", "png"].iter().any(|kind| extension.eq_ignore_ascii_case(kind))
    })
}

/// The range of some values, without the extreme percent at each end.
fn range(values: impl Iterator<Item = f32>) -> (f32, f32) {
    let mut values: Vec<f32> = values.filter(|value| value.is_finite()).collect();
    values.sort_unstable_by(f32::total_cmp);
    let at = |position: usize| values.get(position).copied().unwrap_or_default();
    (at(values.len() / 100), at(values.len().saturating_sub(1 + values.len() / 100)))
}

fn colour(unit: f32) -> [u8; 3] {
    if unit.is_nan() {
        return [200; 3];
    }
    let position = 4.0 * unit.clamp(0.0, 1.0);
    let (below, above) = (COLOURS[position as usize], COLOURS[position.ceil() as usize]);
    std::array::from_fn(|k| (below[k] + position.fract() * (above[k] - below[k])) as u8)
}

fn png(values: &Matrix<f32>, one_scale: bool) -> Result<Vec<u8>> {
    let shown =
        values.select_rows(&(0..WIDTH).map(|x| x * values.nrows() / WIDTH).collect::<Vec<_>>());
    let (overall, mut pixels) = (range(shown.as_slice().iter().copied()), Vec::new());
    for y in (0..HEIGHT).rev() {
        let column = || shown.iter_rows().map(|row| row[y * row.len() / HEIGHT]);
        let (low, high) = if one_scale { overall } else { range(column()) };
        pixels.extend(
            column().flat_map(|value| colour((value - low) / (high - low).max(f32::MIN_POSITIVE))),
        );
    }
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, WIDTH as u32, HEIGHT as u32);
    encoder.set_color(png::ColorType::Rgb);
    encoder
        .write_header()
        .and_then(|mut writer| writer.write_image_data(&pixels))
        .map_err(Error::data)?;
    Ok(bytes)
}

/// Writes a PNG, or an SVG with axes. `across` names the horizontal axis and gives its extent.
/// Unless the columns share `one_scale`, each is coloured over its own range.
pub fn write(
    path: &Path,
    values: &Matrix<f32>,
    one_scale: bool,
    title: &str,
    across: (&str, f64),
) -> Result<()> {
    if values.nrows() == 0 {
        return Err(Error::data("there are no frames to draw").in_file(path));
    }
    let mut bytes = png(values, one_scale)?;
    if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("svg")) {
        let (image, bottom) =
            (base64::engine::general_purpose::STANDARD.encode(&bytes), HEIGHT + 30);
        let svg = html! {
            svg xmlns="http://www.w3.org/2000/svg" width=(WIDTH + 80) height=(bottom + 44) font-family="sans-serif" font-size="12" {
                rect width="100%" height="100%" fill="white" {}
                text x="50" y="20" font-size="14" { (crate::output::printable(title)) }
                image x="50" y="30" width=(WIDTH) height=(HEIGHT) href=(format!("data:image/png;base64,{image}")) {}
                @for tick in 0..=5 { text x=(50 + tick * WIDTH / 5) y=(bottom + 16) text-anchor="middle" { ((20.0 * across.1 * tick as f64).round() / 100.0) } }
                text x=(50 + WIDTH / 2) y=(bottom + 36) text-anchor="middle" { (across.0) }
                text x="44" y=(bottom) text-anchor="end" { "0" }
                text x="44" y="40" text-anchor="end" { (values.ncols() - 1) }
                text transform=(format!("translate(24 {}) rotate(-90)", 30 + HEIGHT / 2)) text-anchor="middle" { "column" }
            }
        };
        bytes = svg.into_string().into_bytes();
    }
    phonara::files::replace(path, |file| Ok(file.write_all(&bytes)?))
}
