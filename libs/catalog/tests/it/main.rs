mod automatic;
mod memory;
mod oracle;
mod photos;

use oxyhalide::{AnyBuffer, Type};
use oxyhalide_catalog::{Built, Entry, Settings};

fn build(entry: &Entry, settings: &Settings) -> Built {
    (entry.build)(settings, None).unwrap()
}

/// Noise for each input, and a buffer of noise for an output that is about `width` by `height`.
fn arrays(
    entry: &Entry,
    settings: &Settings,
    [width, height]: [usize; 2],
) -> (Vec<AnyBuffer>, AnyBuffer) {
    let border = entry.inputs[0].least_side;
    let length = |axis: &str| match (entry.name, axis) {
        ("resize", "W") => width * 5 / 2,
        ("resize", "H") => height * 5 / 2,
        // Its tiles are of channels by columns.
        ("conv_layer", "W") => height + border,
        ("conv_layer", "H") => height.min(3) + border,
        ("conv_layer", "N") => width.min(2),
        (_, "W" | "N" | "CO") => width + border * usize::from(axis == "W"),
        (_, "H" | "M") => height + border,
        (_, "K" | "CI") => (width + height) % 7,
        _ => axis.parse().unwrap(),
    };
    let shapes: Vec<Vec<_>> =
        entry.inputs.iter().map(|input| input.axes.iter().map(|a| length(a)).collect()).collect();
    let output =
        (entry.output_shape)(&shapes.iter().map(Vec::as_slice).collect::<Vec<_>>(), settings);
    let mut random = fastrand::Rng::with_seed((width * 1000 + height) as u64);
    let inputs = entry.inputs.iter().zip(&shapes);
    let inputs = inputs.map(|(input, shape)| noise(input.ty, shape, &mut random)).collect();
    (inputs, noise(entry.output_type, &output, &mut random))
}

fn noise(ty: Type, shape: &[usize], random: &mut fastrand::Rng) -> AnyBuffer {
    let extents: Vec<_> = shape.iter().rev().map(|&length| length as i32).collect();
    let mut buffer = AnyBuffer::zeroed(ty, &extents).unwrap();
    AnyBuffer::zeroed(Type::U8, &extents).unwrap().for_each_point(|point| {
        let bits = match ty {
            // A little of it is below black or above white.
            Type::F32 => (random.f32() * 1.1 - 0.05).to_bits().into(),
            _ => random.u64(..1 << ty.bits()),
        };
        buffer.set_raw(point, bits);
    });
    buffer
}
