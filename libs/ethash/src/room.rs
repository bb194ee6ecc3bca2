//! Refuses work that would run out of memory or disk, before it starts.

use crate::{Device, Error, Result};
use oxyhalide_runtime::Buffer;
use std::path::Path;

fn mebibytes(bytes: u64) -> u64 {
    bytes.div_ceil(1 << 20)
}

/// The system would grant more, and then end the process when it came to be used.
pub(crate) fn available_memory() -> u64 {
    let mut system = sysinfo::System::new();
    system.refresh_memory_specifics(sysinfo::MemoryRefreshKind::nothing().with_ram());
    let in_container =
        system.cgroup_limits().map(|group| group.total_memory.saturating_sub(group.rss));
    let in_all = Some(system.available_memory()).filter(|_| sysinfo::IS_SUPPORTED_SYSTEM);
    in_container.into_iter().chain(in_all).min().unwrap_or(u64::MAX)
}

/// Rows of `width` words, on huge pages where the system has them. There must be `spare` bytes
/// left as well.
pub(crate) fn allocate(what: &str, bytes: u64, width: i32, spare: u64) -> Result<Buffer<u32>> {
    let (needed, available) = (bytes + spare, available_memory());
    let refusal = |cause: &str| {
        let needed = mebibytes(needed);
        Error::NoRoom(format!("{what} needs {needed} MiB of memory, but {cause}"))
    };
    if needed > available {
        return Err(refusal(&format!("only {} MiB is available", mebibytes(available))));
    }
    let rows = (bytes / 4 / width as u64) as i32;
    Buffer::new([width, rows]).map_err(|_| refusal("this process may not have that much"))
}

/// A device must hold `bytes` in one buffer, and `spare` bytes beside it.
pub(crate) fn check_device(what: &str, bytes: u64, device: Device, spare: u64) -> Result<()> {
    let info = device.info();
    let most = info.max_buffer_bytes.min(info.memory_bytes.saturating_sub(spare));
    if bytes <= most {
        return Ok(());
    }
    let [needed, most] = [bytes, most].map(mebibytes);
    Err(Error::NoRoom(format!(
        "{what} needs {needed} MiB in one piece, but {device} gives at most {most} MiB; \
        use another device, or the CPU"
    )))
}

pub(crate) fn check_disk(folder: &Path, bytes: u64) -> Result<()> {
    let available = fs4::available_space(folder).map_err(Error::in_file(folder))?;
    if bytes <= available {
        return Ok(());
    }
    let ([needed, available], folder) = ([bytes, available].map(mebibytes), folder.display());
    Err(Error::NoRoom(format!(
        "{folder}: {needed} MiB of disk is needed, but only {available} MiB is free; \
        make room, or name another folder"
    )))
}
