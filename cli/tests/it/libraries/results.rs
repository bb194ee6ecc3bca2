//! Libraries give the JIT's bits, in any layout. `hashes.c` is the other half of this file.

use super::{Platform, operations};
use oxyhalide::{AnyBuffer, FileKind, ImageParam, Library, Pipeline, Target, Type};
use oxyhalide_catalog::{ENTRIES, Entry, Settings};
use std::fmt::Write;
use std::path::Path;

/// A pipeline that the JIT can run, and the extents of each buffer in each of some calls.
pub struct Case {
    pub name: &'static str,
    pub pipeline: Pipeline,
    pub inputs: Vec<ImageParam>,
    pub calls: Vec<Vec<Vec<i32>>>,
}

impl Case {
    /// One call is smaller than a vector, and one has several tiles with parts left over.
    pub fn bundled(entry: &Entry) -> Case {
        let settings = Settings::parse(entry, &[""; 0]).unwrap();
        let built = (entry.build)(&settings, None).unwrap();
        (built.schedule)(&Target::host());
        let call = |[width, height]: [usize; 2]| {
            let length = |axis: &&str| match (entry.name, *axis) {
                ("conv_layer", "N" | "H") => 4,
                (_, "W" | "N" | "CO") => width,
                (_, "H" | "M") => height,
                (_, "K" | "CI") => 5,
                _ => axis.parse().unwrap(),
            };
            let mut shapes: Vec<Vec<_>> =
                entry.inputs.iter().map(|i| i.axes.iter().map(length).collect()).collect();
            let slices: Vec<_> = shapes.iter().map(Vec::as_slice).collect();
            shapes.push((entry.output_shape)(&slices, &settings));
            shapes.iter().map(|shape| shape.iter().rev().map(|&n| n as i32).collect()).collect()
        };
        let (pipeline, calls) = (Pipeline::new(&built.output), vec![call([7, 6]), call([75, 70])]);
        Case { name: entry.name, pipeline, inputs: built.inputs, calls }
    }

    fn arguments(&self) -> String {
        let call = |call: &Vec<Vec<i32>>| {
            call.concat().iter().fold(format!(" {}", self.name), |text, n| format!("{text} {n}"))
        };
        self.calls.iter().map(call).collect()
    }

    /// What `hashes.c` must print, by the JIT for a target that fuses as this one does.
    fn expected(&self, target: &Target) -> String {
        let alike = Target::runnable().into_iter().rfind(|t| t.has_fma() == target.has_fma());
        let kernel =
            self.pipeline.compile(&alike.unwrap_or(target.clone().with_evaluator())).unwrap();
        let mut lines = String::new();
        for extents in &self.calls {
            let (types, mut state) = (self.inputs.iter().map(ImageParam::ty), 1);
            let types = types.chain(kernel.output_buffers().map(|(ty, _)| ty));
            let mut inputs: Vec<_> =
                types.zip(extents).map(|(ty, e)| noise(ty, e, &mut state)).collect();
            let (mut outputs, mut call) = (inputs.split_off(self.inputs.len()), kernel.call());
            for (input, buffer) in self.inputs.iter().zip(&inputs) {
                call = call.input(input, buffer.view());
            }
            outputs.iter_mut().fold(call, |call, out| call.output(out.view_mut())).run().unwrap();
            let mut hash = 0u64;
            for output in &outputs {
                output.for_each_point(|point| {
                    hash = (hash ^ output.get_raw(point).unwrap()).wrapping_mul(0x9E3779B97F4A7C15);
                    hash ^= hash >> 32;
                });
            }
            lines += &format!("{} 0 {:08x}\n", self.name, hash as u32).repeat(2);
        }
        lines
    }
}

fn noise(ty: Type, extents: &[i32], state: &mut u64) -> AnyBuffer {
    let mut buffer = AnyBuffer::zeroed(ty, extents).unwrap();
    AnyBuffer::zeroed(ty, extents).unwrap().for_each_point(|point| {
        *state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        let fraction = (*state >> 40) as f32 / 16777216.0;
        let bits =
            if ty.is_float() { fraction.to_bits().into() } else { *state >> (64 - ty.bits()) };
        buffer.set_raw(point, bits);
    });
    buffer
}

/// Links all the cases' libraries, which are in `folder`, into one program.
pub fn link(platform: &Platform, folder: &Path, cases: &[Case]) {
    let (mut includes, mut table) = (String::new(), String::new());
    for Case { name, .. } in cases {
        _ = writeln!(includes, "#include \"{name}.h\"");
        _ = write!(table, "{{{name}_argv, {name}_metadata}}, ");
    }
    std::fs::write(folder.join("libraries.h"), format!("{includes}#define LIBRARIES {table}\n"))
        .unwrap();
    platform.link(folder, "hashes.c", &cases.iter().map(|case| case.name).collect::<Vec<_>>());
}

#[track_caller]
pub fn compare(platform: &Platform, folder: &Path, cases: &[Case], target: &Target) {
    let found = platform.run(folder, &cases.iter().map(Case::arguments).collect::<String>());
    let expected: String = cases.iter().map(|case| case.expected(target)).collect();
    let differences: Vec<_> = found.lines().zip(expected.lines()).filter(|(a, b)| a != b).collect();
    assert!(found == expected, "for {target}, found and expected: {differences:#?}");
}

pub fn check(platform: &Platform) {
    let (folder, target) = (crate::Folder::new(), platform.target());
    let kind = if platform.kind == FileKind::PortableC { "c" } else { "static" };
    let mut cases: Vec<_> = ENTRIES.iter().map(Case::bundled).collect();
    for Case { name, .. } in &cases {
        folder.succeed(&format!("compile {name} --target {target} --emit {kind} -o ."));
    }
    for case in operations::cases() {
        let library = Library::new(case.name, &case.pipeline, &case.inputs, &target).unwrap();
        library.write(&folder.root, &[FileKind::Header, platform.kind]).unwrap();
        cases.push(case);
    }
    link(platform, folder.root.path(), &cases);
    compare(platform, folder.root.path(), &cases, &target);
}
