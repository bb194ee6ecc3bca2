//! `oxy devices`.

use crate::Outcome;
use oxyhalide::DeviceInfo;
use serde_json::{Value, json};
use std::io::Write;

pub fn devices(as_json: bool, out: &mut impl Write) -> Outcome {
    let survey = oxyhalide_catalog::devices::survey();
    if as_json {
        let found = survey.iter().filter_map(|(_, found)| found.as_ref().ok()).flatten();
        let missing = survey.iter().filter_map(|(backend, found)| {
            Some(json!({"backend": backend.name(), "reason": found.as_ref().err()?}))
        });
        let all = json!({"devices": found.map(fields).collect::<Value>(), "unavailable": missing.collect::<Value>()});
        return Ok(writeln!(out, "{all}")?);
    }
    for (backend, found) in survey {
        match found {
            Ok(devices) => {
                devices.iter().try_for_each(|info| writeln!(out, "{}", description(info)))?
            }
            Err(why) => writeln!(out, "{:7}-  {why}", backend.name())?,
        }
    }
    Ok(())
}

fn fields(info: &DeviceInfo) -> Value {
    json!({
        "backend": info.backend.name(),
        "index": info.index,
        "name": info.name,
        "driver": info.driver,
        "is_gpu": info.is_gpu,
        "compute_units": info.compute_units,
        "memory_bytes": info.memory_bytes,
        "max_buffer_bytes": info.max_buffer_bytes,
        "max_threads": info.max_threads,
        "shared_bytes": info.shared_bytes,
        "has_f64": info.has_f64,
        "has_wide_atomics": info.has_wide_atomics,
        "has_exact_division": info.has_exact_division,
        "keeps_subnormals": info.keeps_subnormals,
    })
}

fn description(info: &DeviceInfo) -> String {
    let DeviceInfo { index, name, driver, compute_units, max_threads, .. } = info;
    let (memory, shared) = (info.memory_bytes as f64 / f64::from(1 << 30), info.shared_bytes >> 10);
    let lacks = [
        (info.has_f64, "f64"),
        (info.has_wide_atomics, "64-bit atomics"),
        (info.has_exact_division, "exact f32 division"),
        (info.keeps_subnormals, "f32 subnormals"),
    ];
    let lacks: String =
        lacks.iter().filter(|each| !each.0).map(|each| format!(", no {}", each.1)).collect();
    format!(
        "{:7}{index:<3}{name}\n{:10}{} on {driver}: {compute_units} units, {memory:.1} GiB, \
         blocks of {max_threads} threads and {shared} KiB{lacks}",
        info.backend.name(),
        "",
        if info.is_gpu { "a GPU" } else { "the processor" },
    )
}
