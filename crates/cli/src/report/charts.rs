//! The report's charts, as inline SVG.

use maud::{Markup, html};
use phonara::eval::{Bin, Predictions, Trials};

use super::percent;

const BLUE: &str = "#2166ac";
const RED: &str = "#c23b22";
/// The side of a square plot and the margin for its axes, in pixels.
const SIDE: f64 = 330.0;
const MARGIN: f64 = 56.0;

/// The rows are true classes, and each cell is shaded by its share of its row.
pub fn heat_map(classes: &[String], pooled: &Predictions) -> Markup {
    let (count, supports) = (classes.len() as f64, pooled.per_class());
    let cell =
        (if classes.len() > 16 { 1020.0f64.min(22.0 * count) } else { 360.0 } / count).min(130.0);
    let short = |label: &String| {
        if label.chars().count() > 14 {
            label.chars().take(13).chain(['…']).collect()
        } else {
            label.clone()
        }
    };
    let font = (0.85 * cell).min(12.0);
    let margin = 30.0
        + 0.62
            * font
            * classes.iter().map(|label| short(label).chars().count()).max().unwrap_or(0) as f64;
    let (side, middle) =
        (margin + cell * count, |class: usize| margin + cell * (class as f64 + 0.5));
    html! {
        svg width=(side + 2.0) height=(side + 2.0) viewBox=(format!("0 0 {0} {0}", side + 2.0)) font-size=(font) role="img" aria-label="Confusion matrix" {
            text x=((margin + side) / 2.0) y="11" font-size="12" text-anchor="middle" { "Predicted" }
            text transform=(format!("translate(11 {}) rotate(-90)", (margin + side) / 2.0)) font-size="12" text-anchor="middle" { "True" }
            @for (class, label) in classes.iter().enumerate() {
                text x=(margin - 5.0) y=(middle(class)) text-anchor="end" dominant-baseline="central" { (short(label)) }
                text transform=(format!("translate({} {}) rotate(-90)", middle(class), margin - 5.0)) dominant-baseline="central" { (short(label)) }
            }
            rect x=(margin) y=(margin) width=(cell * count) height=(cell * count) fill="#fafbfc" stroke="#dfe3e8" {}
            @for ((truth, predicted), weight) in pooled.confusions() {
                @let share = weight / supports[truth].support;
                @let [x, y] = [predicted, truth].map(|class| format!("{:.1}", middle(class) - cell / 2.0));
                rect x=(x) y=(y) width=(cell) height=(cell) fill=(if truth == predicted { BLUE } else { RED }) fill-opacity=(format!("{:.2}", share.powf(0.6))) {
                    title { (classes[truth]) " as " (classes[predicted]) ": " (percent(share)) }
                }
                @if cell >= 20.0 && share >= 0.015 {
                    text.light[share > 0.5] x=(middle(predicted)) y=(middle(truth)) font-size=((0.45 * cell).min(18.0)) text-anchor="middle" dominant-baseline="central" pointer-events="none" {
                        (format!("{:.0}", 100.0 * share))
                    }
                }
            }
        }
        p.quiet { "Percent of each true class. Blue is right and red is wrong." }
    }
}

fn x(unit: f64) -> f64 {
    MARGIN + SIDE * unit
}

fn y(unit: f64) -> f64 {
    10.0 + SIDE * (1.0 - unit)
}

/// A square plot whose axes share `ticks`, each a rate and its place from 0 to 1.
fn plot(names: [&str; 2], ticks: impl Iterator<Item = (f64, f64)>, contents: Markup) -> Markup {
    let (width, height) = (x(1.0) + 20.0, y(0.0) + 44.0);
    html! {
        svg width=(width) height=(height) viewBox=(format!("0 0 {width} {height}")) font-size="12" role="img" aria-label=(names.join(" and ")) {
            @for (rate, place) in ticks {
                path d=(format!("M{} {}V{}M{} {}H{}", x(place), y(0.0), y(1.0), x(0.0), y(place), x(1.0))) stroke="#e6e9ed" {}
                @let label = format!("{}%", (1000.0 * rate).round() / 10.0);
                text x=(x(place)) y=(y(0.0) + 16.0) text-anchor="middle" { (label) }
                text x=(x(0.0) - 6.0) y=(y(place)) text-anchor="end" dominant-baseline="central" { (label) }
            }
            path d=(format!("M{} {}L{} {}", x(0.0), y(0.0), x(1.0), y(1.0))) stroke="#9aa4b1" stroke-dasharray="4 4" {}
            text x=(x(0.5)) y=(y(0.0) + 36.0) text-anchor="middle" { (names[0]) }
            text transform=(format!("translate(11 {}) rotate(-90)", y(0.5))) text-anchor="middle" { (names[1]) }
            (contents)
        }
    }
}

fn even_ticks() -> impl Iterator<Item = (f64, f64)> {
    (0..=5).map(|tick| (f64::from(tick) / 5.0, f64::from(tick) / 5.0))
}

fn line(points: impl Iterator<Item = (f64, f64)>) -> Markup {
    let mut pixels: Vec<String> =
        points.map(|(across, up)| format!("{:.0},{:.0}", x(across), y(up))).collect();
    pixels.dedup();
    html! { polyline points=(pixels.join(" ")) fill="none" stroke=(BLUE) stroke-width="2" stroke-linejoin="round" {} }
}

pub fn reliability(bins: &[Bin]) -> Markup {
    let dots = html! {
        (line(bins.iter().filter(|bin| bin.share >= 0.01).map(|bin| (bin.confidence, bin.accuracy))))
        @for bin in bins {
            circle cx=(x(bin.confidence)) cy=(y(bin.accuracy)) r=(1.5 + 8.0 * bin.share.sqrt()) fill=(BLUE) { title { (percent(bin.share)) " of the samples" } }
        }
    };
    html! { (plot(["Confidence", "Accuracy"], even_ticks(), dots)) p.quiet { "On the diagonal, probabilities mean what they say. Larger dots hold more samples." } }
}

pub fn roc(trials: &Trials) -> Markup {
    plot(
        ["False positives", "True positives"],
        even_ticks(),
        line(trials.operating_points().iter().map(|point| (point.false_accept, 1.0 - point.miss))),
    )
}

pub fn det(trials: &Trials) -> Markup {
    // Tukey's approximation of the normal quantile, on which such curves are nearly straight.
    let deviate = |rate: f64| rate.powf(0.14) - (1.0 - rate).powf(0.14);
    let place = |rate: f64| (1.0 - deviate(rate) / deviate(0.001)).clamp(0.0, 1.0);
    let ticks =
        [0.001, 0.005, 0.02, 0.05, 0.1, 0.2, 0.5].into_iter().map(|rate| (rate, place(rate)));
    plot(
        ["False accepts", "Misses"],
        ticks,
        line(
            trials
                .operating_points()
                .iter()
                .filter(|point| {
                    [point.false_accept, point.miss].iter().all(|rate| (0.001..=0.5).contains(rate))
                })
                .map(|point| (place(point.false_accept), place(point.miss))),
        ),
    )
}
