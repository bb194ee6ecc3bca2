//! Compiles each variant to an object, in parallel, unless an earlier build already has.

use super::{Kernels, Variant, names};
use crate::compile::device::device_code;
use crate::compile::machine_code::{self, internal_error, with_lowered};
use crate::compile::object::{combine, parts};
use crate::shared::lock;
use crate::{Result, thread_count};
use oxyhalide_codegen::archive::Member;
use oxyhalide_codegen::cache::{Cache, DEFAULT_LIMIT, Entry, Key};
use oxyhalide_codegen::device::DeviceCode;
use oxyhalide_codegen::llvm::{Emit, Part};
use oxyhalide_lower::{Check, Lowered};
use std::sync::Mutex;

/// The result and the parameters after the context, in the order of the runtime's `Imports`.
const IMPORTS: [(&str, &str, &str); 5] = [
    ("parallel_for", "i32", "ptr %task, ptr %closure, i64 %count"),
    ("allocate", "ptr", "i64 %bytes"),
    ("free", "void", "ptr %memory"),
    ("fail", "i32", "i32 %check, ptr %values, i32 %count"),
    ("host_call", "i32", "i32 %id, ptr %args, i32 %count, ptr %result"),
];

pub(super) struct Object {
    /// Defines the bounds function, then the body.
    pub member: Member,
    pub checks: Vec<Check>,
    pub device: DeviceCode,
}

/// Functions that reach the runtime through the table that a context starts with. An object then
/// needs no symbol of the runtime's, so any number of its releases can share a program.
fn imports() -> String {
    let import = |(index, (name, result, rest)): (usize, (&str, &str, &str))| {
        let (keep, give) = if result == "void" { ("", "") } else { ("%value = ", "%value") };
        format!(
            "define {result} @oxy_{name}(ptr %context, {rest}) nounwind {{\n\
             %table = load ptr, ptr %context\n\
             %entry = getelementptr ptr, ptr %table, i32 {index}\n\
             %function = load ptr, ptr %entry\n\
             {keep}call {result} %function(ptr %context, {rest})\n\
             ret {result} {give}\n}}\n"
        )
    };
    IMPORTS.into_iter().enumerate().map(import).collect()
}

fn object(variant: &Variant, owner: &str, cache: Option<&Cache>) -> Result<Object> {
    let (exported, cpu, imports) = (&variant.exported, variant.target.cpu(), imports());
    let key = Key::of((machine_code::key(exported, &variant.target)?, owner, &imports));
    let prefix = format!("oxyhalide_{}", names::digest(format!("{key:?}").as_bytes()));
    let symbols = vec![format!("{prefix}_bounds"), format!("{prefix}_body")];
    let Entry { checks, objects, device } = match cache.and_then(|cache| cache.load(&key)) {
        Some(entry) => entry,
        None => {
            let finish = |lowered: Lowered| {
                (
                    parts(&lowered, cpu, &prefix, "oxy"),
                    device_code(&lowered, &variant.target),
                    lowered.checks,
                )
            };
            let (mut parts, device, checks) =
                with_lowered(exported, variant.target.machine(), || (), finish)?;
            parts.push(Part { text: imports, cpu: cpu.clone(), is_support: true });
            let entry = Entry {
                checks,
                objects: vec![combine(parts, cpu, &symbols, Emit::Object)?],
                device: device?,
            };
            // A cache that cannot be written only costs time.
            _ = cache.map(|cache| cache.store(&key, &entry));
            entry
        }
    };
    let name = format!("{}.o", &prefix["oxyhalide_".len()..]);
    Ok(Object { member: Member { name, object: objects.concat(), symbols }, checks, device })
}

/// In the order of `variants`.
pub(super) fn compile(variants: &[&Variant], kernels: &Kernels) -> Result<Vec<Object>> {
    // A build script keeps to its own folder unless the user has named another.
    let is_named = std::env::var_os("OXY_CACHE_DIR").is_some_and(|folder| !folder.is_empty());
    let own = Cache { folder: kernels.folder.join("oxyhalide-cache"), limit: DEFAULT_LIMIT };
    let cache = crate::cache::active_or(Some(own).filter(|_| !is_named));
    let jobs = std::env::var("NUM_JOBS").ok().and_then(|jobs| jobs.parse().ok());
    let threads = jobs.unwrap_or(thread_count()?).min(variants.len());

    let (queue, done) = (Mutex::new(variants.iter().enumerate()), Mutex::new(Vec::new()));
    let next = || lock(&queue).next();
    let work = || {
        while let Some((index, variant)) = next() {
            let object = object(variant, &kernels.owner, cache.as_ref());
            lock(&done).push((index, object));
        }
    };
    std::thread::scope(|scope| {
        // Fewer threads only take longer.
        (1..threads).for_each(|_| _ = std::thread::Builder::new().spawn_scoped(scope, work));
        work();
    });
    let mut done = done.into_inner().map_err(internal_error)?;
    done.sort_by_key(|(index, _)| *index);
    done.into_iter().map(|(_, object)| object).collect()
}
