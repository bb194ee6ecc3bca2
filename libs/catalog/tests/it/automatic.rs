//! The pipelines under the autoscheduler.

use crate::{arrays, build};
use oxyhalide::{Pipeline, Target};
use oxyhalide_catalog::{ENTRIES, Settings};

#[test]
fn slow_automatic_schedules_give_the_librarys_bits_and_copy_no_large_buffer() {
    let target = Target::host();
    for entry in ENTRIES {
        let settings = Settings::parse(entry, &[] as &[&str]).unwrap();
        let (inputs, output) = arrays(entry, &settings, [531, 263]);
        let [expected, found] = [false, true].map(|is_automatic| {
            let (built, mut output) = (build(entry, &settings), output.view().to_buffer().unwrap());
            if is_automatic {
                // Estimates that tiles divide, as the real sizes do not.
                let rounded = |extents: Vec<i32>| {
                    let round = |extent: i32| if extent > 100 { extent / 64 * 64 } else { extent };
                    extents.into_iter().map(|extent| (0, round(extent))).collect::<Vec<_>>()
                };
                for (input, buffer) in built.inputs.iter().zip(&inputs) {
                    input.set_estimates(rounded(buffer.extents()));
                }
                built.output.set_estimates(rounded(output.extents()));
                Pipeline::new(&built.output).autoschedule(&target).unwrap();
            } else {
                (built.schedule)(&target);
            }
            let kernel = built.output.compile(&target).unwrap();
            let mut call = kernel.call().output(output.view_mut());
            for (input, buffer) in built.inputs.iter().zip(&inputs) {
                call = call.input(input, buffer.view());
            }
            assert_eq!(call.run_measured().unwrap().padded_copies, 0, "{}", entry.name);
            drop(call);
            output
        });
        expected.for_each_point(|point| {
            assert_eq!(
                found.get_raw(point),
                expected.get_raw(point),
                "{} at {point:?}",
                entry.name
            );
        });
    }
}
