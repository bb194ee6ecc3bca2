//! The caches, cores and registers that a schedule is made for.

use crate::{Error, ErrorKind, Result, Target};
use oxyhalide_autosched::Processor;
use oxyhalide_codegen::cpu::Isa;
use std::sync::OnceLock;

/// For another machine, and where the system does not say.
const USUAL_CACHES: [u64; 3] = [32 << 10, 512 << 10, 8 << 20];
const USUAL_CORES: usize = 8;

pub(super) fn describe(target: &Target, threads: usize) -> Result<Processor> {
    let cores = match threads {
        0 if target.runs_here() => {
            // A schedule outlives a run on one thread, and its parallel loops cost that nothing.
            crate::thread_count()
                .map_err(|error| Error::new(ErrorKind::Argument, error.to_string()))?
                .max(2)
        }
        0 => USUAL_CORES,
        given => given.min(crate::MAX_THREADS),
    };
    let vector_registers = match target.cpu().isa {
        Isa::Avx512 | Isa::Neon | Isa::RiscVVector | Isa::Vsx => 32,
        _ if target.cpu().pointer_bits == 32 && target.cpu().isa <= Isa::Avx2 => 8,
        _ => 16,
    };
    Ok(Processor {
        machine: target.cpu().machine(),
        vector_registers,
        cores: cores as u32,
        caches: caches(target),
    })
}

pub(super) fn kind(target: &Target) -> String {
    let [first, second, last] = caches(target).map(|bytes| bytes >> 10);
    let gpu = target.gpu().map_or(String::new(), |backend| format!(", and {}", backend.name()));
    format!("{:?} with caches of {first}, {second} and {last} KiB{gpu}", target.cpu().isa)
}

fn caches(target: &Target) -> [u64; 3] {
    static OWN: OnceLock<[u64; 3]> = OnceLock::new();
    if target.runs_here() { *OWN.get_or_init(own_caches) } else { USUAL_CACHES }
}

/// As Linux lists them.
fn own_caches() -> [u64; 3] {
    let cache = |index: usize| {
        let field = |name| {
            std::fs::read_to_string(format!(
                "/sys/devices/system/cpu/cpu0/cache/index{index}/{name}"
            ))
            .ok()
        };
        let level: usize = field("level")?.trim().parse().ok()?;
        let size: u64 = field("size")?.trim().strip_suffix('K')?.parse().ok()?;
        (field("type")?.trim() != "Instruction" && (1..=3).contains(&level) && size > 0)
            .then_some((level, size << 10))
    };
    let mut caches = USUAL_CACHES;
    (0..4).filter_map(cache).for_each(|(level, bytes)| caches[level - 1] = bytes);
    caches
}
