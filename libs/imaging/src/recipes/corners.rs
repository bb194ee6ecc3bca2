//! Turns Harris's response into a picture.

use super::planes::Planes;

/// A corner's response is at least this fraction of the strongest.
const THRESHOLD: f32 = 0.02;
const DIMMING: f32 = 0.5;

/// Dims the photograph and draws a cross on each corner: green, or white in a grey photograph.
pub(super) fn mark(mut planes: Planes, response: &[f32]) -> Planes {
    let [width, height] = planes.size;
    let (area, arm) = (planes.area(), 2 + width.min(height) / 400);
    let green = planes.count() / 2;
    let around = |at: usize, reach, end: usize| at.saturating_sub(reach)..end.min(at + reach + 1);
    let least = THRESHOLD * response.iter().copied().fold(0.0, f32::max);
    planes.data.iter_mut().for_each(|value| *value *= DIMMING);

    for (at, &strength) in response.iter().enumerate().filter(|&(_, &strength)| strength > least) {
        let (x, y) = (at % width, at / width);
        let window = |reach| {
            let rows = around(y, reach, height);
            rows.flat_map(move |j| around(x, reach, width).map(move |i| (i, j)))
        };
        // Of equal neighbours, the first is the peak.
        let beats = |other: usize| (strength, other) >= (response[other], at);
        if window(1).chain(window(arm)).all(|(i, j)| beats(j * width + i)) {
            let thickness = arm / 4;
            for (i, j) in window(arm).filter(|(i, j)| i.abs_diff(x).min(j.abs_diff(y)) <= thickness)
            {
                for (c, plane) in planes.data.chunks_exact_mut(area).enumerate() {
                    plane[j * width + i] = if c == green { 1.0 } else { 0.0 };
                }
            }
        }
    }
    planes
}
