//! What the schedules cost in scratch memory.

use crate::{arrays, build};
use oxyhalide::{Measurement, Target};
use oxyhalide_catalog::{ENTRIES, Entry, Settings, find};

fn measure<const N: usize>(entry: &Entry, sizes: [[usize; 2]; N]) -> [Measurement; N] {
    let settings = Settings::parse(entry, &[] as &[&str]).unwrap();
    let built = build(entry, &settings);
    (built.schedule)(&Target::host());
    let kernel = built.output.compile(&Target::host()).unwrap();
    sizes.map(|size| {
        let (inputs, mut output) = arrays(entry, &settings, size);
        let mut call = kernel.call().threads(1).output(output.view_mut());
        for (input, buffer) in built.inputs.iter().zip(&inputs) {
            call = call.input(input, buffer.view());
        }
        call.run_measured().unwrap()
    })
}

#[test]
fn sliding_windows_keep_a_few_rows_however_tall_the_image() {
    let width = 20_000;
    for report in measure(find("harris").unwrap(), [[width, 10], [width, 200]]) {
        // Five of the luminance, and three of each gradient.
        let rows = report.peak_scratch_bytes as f64 / (width * size_of::<f32>()) as f64;
        assert!((11.0..12.0).contains(&rows), "{rows} rows");
    }
}

#[test]
fn no_large_buffer_is_copied_and_scratch_grows_no_faster_than_the_pixels() {
    for entry in ENTRIES {
        let [small, large] = measure(entry, [[263, 131], [1051, 523]]);
        assert_eq!([small.padded_copies, large.padded_copies], [0, 0], "{}", entry.name);
        // A small allocation may be on the stack, which is not counted.
        let limit = 16 * small.peak_scratch_bytes.max(64 << 10);
        assert!(large.peak_scratch_bytes <= limit, "{}: {small:?}, {large:?}", entry.name);
    }
}
