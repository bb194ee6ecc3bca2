//! One call's dealings with a device: it answers the requests of the generated code.

#![allow(missing_docs)]

use super::Device;
use super::driver::{Arg, Module};
use super::memory::Memory;
use super::mirror::{Mirror, Use};
use super::program::{DeviceKernel, DeviceProgram, KernelMemory};
use crate::KernelError;
use crate::error::kernel_error;
use crate::process::lock;
use smallvec::SmallVec;
use std::sync::{Arc, Mutex};

/// The ids of the host calls, whose arguments `DeviceCall` in the compiler lists.
pub(crate) const ALLOCATE: u32 = 1 << 30;
const FREE: u32 = ALLOCATE + 1;
const TO_HOST: u32 = ALLOCATE + 2;

/// The most threads along the first side of a grid, and the most blocks along each other side,
/// that every driver takes.
const MAX_LINE_THREADS: u64 = i32::MAX as u64;
const MAX_SIDE_BLOCKS: u64 = 65_535;
/// A grid whose blocks need more scratch than this is launched in parts.
const SCRATCH_BYTES: u64 = 256 << 20;
const ALIGNMENT: u64 = 16;

pub struct Session<'a> {
    device: Device,
    program: &'a DeviceProgram,
    module: Option<Arc<dyn Module>>,
    is_exact: bool,
    /// By the program's numbers.
    buffers: Mutex<Vec<Option<Bound>>>,
}

/// A buffer of this call.
struct Bound {
    mirror: Held,
    /// For the caller's buffers, how many elements past the mirror's start their origin lies.
    origin: Option<i64>,
    is_blank: bool,
    is_input: bool,
}

enum Held {
    /// That of a buffer which the caller lends for the whole call.
    Lasting(*const Mirror),
    Passing(Mirror),
}

// SAFETY: the pointer stands for a reference to a mirror, which may be shared.
unsafe impl Send for Held {}

impl Held {
    fn get(&self) -> &Mirror {
        match self {
            // SAFETY: `bind`'s caller keeps it alive.
            Held::Lasting(mirror) => unsafe { &**mirror },
            Held::Passing(mirror) => mirror,
        }
    }
}

/// Where one of the caller's buffers lies during the call.
pub(crate) struct Binding {
    /// Null if the device's copy of `start..start + bytes` is to last only for the call.
    pub mirror: *const Mirror,
    pub start: *mut u8,
    pub bytes: usize,
    /// The address at which generated code finds the element with all coordinates 0.
    pub origin: u64,
    pub element_bytes: usize,
    pub is_output: bool,
    /// Whether the range holds nothing but elements that the call computes.
    pub is_whole: bool,
}

/// Answers a host call that a kernel left in its log. False ends the launch.
pub(crate) type Replay<'a> = &'a mut dyn FnMut(u32, &[u64]) -> bool;

impl<'a> Session<'a> {
    /// Refuses a device that cannot run the program. `is_exact` allocates nothing to spare.
    pub fn new(
        device: Device,
        program: &'a DeviceProgram,
        is_exact: bool,
    ) -> Result<Session<'a>, KernelError> {
        let buffers = Mutex::new(program.is_used.iter().map(|_| None).collect());
        Ok(Session { device, program, module: program.module(device)?, is_exact, buffers })
    }

    pub(crate) fn uses(&self, buffer: usize) -> bool {
        self.program.is_used.get(buffer) == Some(&true)
    }

    /// # Safety
    /// The mirror, or else the range, stays valid until `finish`.
    pub(crate) unsafe fn bind(&self, buffer: usize, binding: Binding) {
        let mirror = match binding.mirror.is_null() {
            // SAFETY: our caller's promise.
            true => Held::Passing(unsafe { Mirror::new(binding.start, binding.bytes) }),
            false => Held::Lasting(binding.mirror),
        };
        let origin = Some(
            binding.origin.wrapping_sub(binding.start as u64) as i64 / binding.element_bytes as i64,
        );
        let is_blank = binding.is_whole && self.program.manifest.buffers[buffer].is_overwritten;
        lock(&self.buffers)[buffer] =
            Some(Bound { mirror, origin, is_blank, is_input: !binding.is_output });
    }

    /// Lets go of every buffer, once those that were borrowed have their results.
    pub(crate) fn finish(&self, has_succeeded: bool) -> Result<(), KernelError> {
        let bound: Vec<Bound> = lock(&self.buffers).iter_mut().filter_map(Option::take).collect();
        bound.into_iter().try_for_each(|bound| match bound.mirror {
            Held::Passing(mirror) if has_succeeded && bound.origin.is_some() => {
                mirror.to_host(false)
            }
            _ => Ok(()),
        })
    }

    pub(crate) fn answer(&self, id: u32, args: &[u64], replay: Replay) -> Result<(), KernelError> {
        let number = args[0] as usize;
        match id {
            ALLOCATE => {
                // SAFETY: generated code frees its memory only after `FREE`, and asks for none
                // that it has no copy of.
                let mirror =
                    Held::Passing(unsafe { Mirror::new(args[1] as *mut u8, args[2] as usize) });
                lock(&self.buffers)[number] =
                    Some(Bound { mirror, origin: None, is_blank: true, is_input: false });
            }
            FREE => lock(&self.buffers)[number] = None,
            TO_HOST => {
                if let Some(bound) = &mut lock(&self.buffers)[number] {
                    let writes = args[1] != 0 && !bound.is_input;
                    bound.mirror.get().to_host(writes)?;
                    bound.is_blank &= !writes;
                }
            }
            _ => self.launch(number, [args[1], args[2], args[3]], &args[4..], replay)?,
        }
        Ok(())
    }

    /// The buffer's memory on the device, and its origin if it is the caller's.
    fn buffer(
        &self,
        number: usize,
        writes: bool,
    ) -> Result<(Arc<Memory>, Option<i64>), KernelError> {
        let name = &self.program.manifest.buffers[number].name;
        let Some(bound) = &mut lock(&self.buffers)[number] else {
            // An image of which the call touches nothing.
            return Ok((Arc::new(Memory::new(self.device, 0, false, name)?), Some(0)));
        };
        let usage = Use { name, writes, is_blank: bound.is_blank, is_exact: self.is_exact };
        let memory = bound.mirror.get().to_device(self.device, usage)?;
        bound.is_blank &= !writes;
        Ok((memory, bound.origin))
    }

    fn launch(
        &self,
        number: usize,
        grid: [u64; 3],
        args: &[u64],
        replay: Replay,
    ) -> Result<(), KernelError> {
        let (manifest, device) = (&self.program.manifest, self.device);
        let (kernel, Some(module)) = (&manifest.kernels[number], &self.module) else {
            return Ok(());
        };
        if grid.iter().any(|&blocks| blocks as i64 <= 0) {
            return Ok(());
        }
        let is_sized =
            |memory: &&KernelMemory| matches!(memory, KernelMemory::Shared | KernelMemory::Scratch);
        let (sizes, scalars) = args.split_at(kernel.memories.iter().filter(is_sized).count());
        let total = |kind| {
            let own = kernel
                .memories
                .iter()
                .filter(is_sized)
                .zip(sizes)
                .filter(|(memory, _)| **memory == kind);
            own.fold(0u64, |total, (_, bytes)| total.saturating_add(aligned(*bytes)))
        };
        self.check_shared(kernel, total(KernelMemory::Shared))?;
        let part = largest_part(grid, kernel.threads, total(KernelMemory::Scratch));

        let (mut passed, mut words) =
            (SmallVec::<[Arg; 32]>::new(), SmallVec::<[u64; 32]>::from_elem(0, 3));
        let (mut held, mut log, mut sizes) = (Vec::new(), None, sizes.iter().copied());
        for &memory in &kernel.memories {
            let memory = match memory {
                KernelMemory::Read(buffer) | KernelMemory::Written(buffer) => {
                    let (memory, origin) =
                        self.buffer(buffer as usize, memory == KernelMemory::Written(buffer))?;
                    words.extend(origin.map(|origin| origin as u64));
                    memory
                }
                KernelMemory::Shared => {
                    passed.extend(sizes.next().map(|bytes| Arg::Shared(aligned(bytes))));
                    continue;
                }
                KernelMemory::Scratch => {
                    let bytes = part.into_iter().chain(sizes.next()).fold(1, u64::saturating_mul);
                    let what = format!("the scratch of {}", kernel.name);
                    Arc::new(Memory::new(
                        device,
                        bytes.try_into().unwrap_or(usize::MAX),
                        self.is_exact,
                        &what,
                    )?)
                }
                KernelMemory::Log => {
                    let bytes =
                        8 * (1 + manifest.log_records as usize * manifest.record_words as usize);
                    log.insert(Arc::new(Memory::holding(device, &[0], bytes, "a log")?)).clone()
                }
            };
            passed.push(Arg::Memory(memory.address));
            held.push(memory);
        }
        words.extend_from_slice(scalars);

        let starts = |dim: usize| (0..grid[dim]).step_by(part[dim] as usize);
        for first in
            starts(2).flat_map(|z| starts(1).flat_map(move |y| starts(0).map(move |x| [x, y, z])))
        {
            words[..3].copy_from_slice(&first);
            let table = kernel
                .has_table
                .then(|| Memory::holding(device, &words, 0, "arguments"))
                .transpose()?;
            passed.truncate(kernel.memories.len());
            match &table {
                Some(table) => passed.push(Arg::Memory(table.address)),
                None => passed.extend(words.iter().map(|&word| Arg::Word(word))),
            }
            let blocks = [0, 1, 2].map(|dim| part[dim].min(grid[dim] - first[dim]));
            // SAFETY: the arguments are as the manifest lists them, and the host's code has checked
            // that the buffers hold all that the grid touches.
            let launch = || unsafe { module.launch(number, blocks, kernel.threads, &passed) };
            device.with_room(launch).map_err(|fault| {
                fault.explain(device.info(), &format!("starting {}", kernel.name))
            })?;
        }
        log.map_or(Ok(()), |log| self.replay(kernel, &log, replay))
    }

    fn check_shared(&self, kernel: &DeviceKernel, bytes: u64) -> Result<(), KernelError> {
        let (name, device, limit) = (&kernel.name, self.device, self.device.info().shared_bytes);
        match bytes <= limit {
            true => Ok(()),
            false => Err(
                kernel_error!(Schedule, "the schedule of {name} needs {bytes} bytes of shared memory in a block, but {device} has {limit}";
                "use smaller tiles, or `store_in(MemoryType::Heap)` for what is computed in a block"),
            ),
        }
    }

    fn replay(
        &self,
        kernel: &DeviceKernel,
        log: &Memory,
        replay: Replay,
    ) -> Result<(), KernelError> {
        let read = |count: usize| {
            let mut words = vec![0u64; count];
            // SAFETY: the vector has this many bytes.
            unsafe { log.download(words.as_mut_ptr().cast(), 8 * count) }.map(|()| words)
        };
        let (limit, length) =
            (self.program.manifest.log_records, self.program.manifest.record_words as usize);
        let count = read(1)?[0] as u32;
        let words =
            if count == 0 { vec![0] } else { read(1 + count.min(limit) as usize * length)? };
        let answered = words[1..]
            .chunks(length)
            .all(|record| replay(record[0] as u32, &record[1..][..(record[0] >> 32) as usize]));
        match answered && count > limit {
            true => Err(
                kernel_error!(Limit, "{} printed more than {limit} lines in one launch", kernel.name; "print fewer, with `print_when`"),
            ),
            false => Ok(()),
        }
    }
}

fn aligned(bytes: u64) -> u64 {
    bytes.checked_next_multiple_of(ALIGNMENT).unwrap_or(u64::MAX)
}

/// The blocks along each side of the largest part of a grid that one launch can do.
fn largest_part(grid: [u64; 3], threads: u64, scratch_bytes: u64) -> [u64; 3] {
    let mut room = SCRATCH_BYTES.checked_div(scratch_bytes).unwrap_or(u64::MAX).max(1);
    let limits = [MAX_LINE_THREADS / threads, MAX_SIDE_BLOCKS, MAX_SIDE_BLOCKS];
    [0, 1, 2].map(|dim| {
        let side = grid[dim].min(limits[dim]).min(room);
        room /= side;
        side
    })
}

#[test]
fn a_grid_is_cut_to_the_drivers_limits_and_to_its_scratch() {
    assert_eq!(largest_part([40, 30, 3], 256, 0), [40, 30, 3]);
    assert_eq!(largest_part([1 << 30, 70_000, 2], 256, 0), [(1 << 23) - 1, 65_535, 2]);
    assert_eq!(largest_part([100, 100, 100], 64, 1 << 20), [100, 2, 1]);
    assert_eq!(largest_part([100, 100, 100], 64, 1 << 40), [1, 1, 1]);
}
