//! The memory behind arrays, and the pool of large blocks that results have left behind.

use super::scalar::Bits;
use super::statistics::{self, BYTES_ALLOCATED};
use super::{DType, Device, Error, ErrorKind, Result, lock};
use oxyhalide::{AnyBuffer, AnyViewMut, Dim, Type};
use std::any::Any;
use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

/// The system's allocator already reuses smaller blocks, and faults in larger ones page by page.
const LEAST_POOLED: usize = 64 << 10;
const PAGE: usize = 4096;

static POOL: Mutex<Pool> = Mutex::new(Pool { blocks: VecDeque::new(), bytes: 0, limit: 512 << 20 });

struct Pool {
    /// The most recently freed is last.
    blocks: VecDeque<AnyBuffer>,
    bytes: usize,
    limit: usize,
}

impl Pool {
    fn take(&mut self, bytes: usize) -> Option<AnyBuffer> {
        let found = self.blocks.iter().rposition(|block| block.len() == bytes)?;
        self.bytes -= bytes;
        self.blocks.remove(found)
    }

    fn shrink_to(&mut self, limit: usize) {
        while self.bytes > limit {
            self.bytes -= self.blocks.pop_front().map_or(self.bytes, |block| block.len());
        }
    }
}

/// Sets how many bytes of freed arrays are kept for later results, which is 512 MiB at first. Any
/// excess is released at once.
pub fn set_pool_limit(bytes: usize) {
    let mut pool = lock(&POOL);
    pool.limit = bytes;
    pool.shrink_to(bytes);
}

pub(crate) fn pooled_bytes() -> usize {
    lock(&POOL).bytes
}

/// What arrays may do with memory that belongs to someone else.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Loan {
    /// Whether assigning to the array writes to that memory. Otherwise assigning is an error.
    pub is_writable: bool,
    /// Whether its owner may write to it between our calls. Operations that read it then run at
    /// once, rather than being recorded.
    pub may_change: bool,
}

enum Owner {
    Small {
        _words: Vec<u128>,
    },
    Pooled(Option<AnyBuffer>),
    /// Knows whether the newest values are on a GPU.
    Mirrored(AnyBuffer),
    Given {
        _owner: Box<dyn Any + Send + Sync>,
    },
}

/// Initialised bytes. Unless they are pinned, they are written only while nothing else has them.
pub(crate) struct Memory {
    start: *mut u8,
    bytes: usize,
    loan: Option<Loan>,
    /// How many [`Export`](super::Export)s have the address.
    pub exports: AtomicUsize,
    owner: Owner,
}

// SAFETY: the owner may be sent and shared, and writers are exclusive, as the type's comment says.
unsafe impl Send for Memory {}
// SAFETY: as above.
unsafe impl Sync for Memory {}

fn pages(bytes: usize) -> Option<AnyBuffer> {
    AnyBuffer::zeroed(Type::U8, [PAGE as i32, bytes.div_ceil(PAGE).try_into().ok()?]).ok()
}

fn lacking(dtype: DType, count: usize) -> Error {
    Error::new(
        ErrorKind::Memory,
        format_args!("cannot allocate memory for {count} elements of {dtype}"),
    )
}

impl Memory {
    /// Room for `count` elements, which hold anything.
    pub fn new(dtype: DType, count: usize, device: Device) -> Result<Memory> {
        let bytes = count * dtype.bytes();
        statistics::count(&BYTES_ALLOCATED, bytes);
        if device != Device::Cpu {
            let fresh = i32::try_from(bytes)
                .map_or_else(|_| pages(bytes), |n| AnyBuffer::zeroed(Type::U8, [n]).ok());
            let mut block = fresh.ok_or_else(|| lacking(dtype, count))?;
            return Ok(Memory::over(block.as_mut_ptr(), bytes, None, Owner::Mirrored(block)));
        } else if bytes < LEAST_POOLED {
            let mut words = vec![0u128; bytes.div_ceil(16)];
            let start = words.as_mut_ptr().cast();
            return Ok(Memory::over(start, bytes, None, Owner::Small { _words: words }));
        }
        // Sizes that differ by a few percent share blocks.
        let rounded = bytes.next_multiple_of(1 << (bytes.ilog2() - 4));
        let reused = lock(&POOL).take(rounded);
        let block = reused.or_else(|| pages(rounded)).or_else(|| {
            lock(&POOL).shrink_to(0);
            pages(rounded)
        });
        let mut block = block.ok_or_else(|| lacking(dtype, count))?;
        let start = block.as_mut_ptr();
        Ok(Memory::over(start, bytes, None, Owner::Pooled(Some(block))))
    }

    fn over(start: *mut u8, bytes: usize, loan: Option<Loan>, owner: Owner) -> Memory {
        Memory { start, bytes, loan, exports: AtomicUsize::new(0), owner }
    }

    /// # Safety
    /// `owner` keeps the `bytes` from `start` alive. Without a loan, nothing else uses them.
    pub unsafe fn given(
        start: *mut u8,
        bytes: usize,
        loan: Option<Loan>,
        owner: impl Any + Send + Sync,
    ) -> Memory {
        Memory::over(start, bytes, loan, Owner::Given { _owner: Box::new(owner) })
    }

    pub fn is_pinned(&self) -> bool {
        self.loan.is_some() || self.exports.load(SeqCst) > 0
    }

    /// Whether others may write to it between our calls.
    pub fn may_change(&self) -> bool {
        self.loan.is_some_and(|loan| loan.may_change) || self.exports.load(SeqCst) > 0
    }

    pub fn is_writable(&self) -> bool {
        self.loan.is_none_or(|loan| loan.is_writable)
    }

    /// Brings the bytes back from a GPU, for Rust to read or also to write.
    pub fn fetch(&self, writes: bool) -> Result<()> {
        let Owner::Mirrored(block) = &self.owner else { return Ok(()) };
        block.copy_to_host().map_err(oxyhalide::Error::from)?;
        if writes {
            // SAFETY: these are the block's own elements, and none is touched.
            unsafe { block.alias(0, Type::U8, block.dims()) }?.as_mut_ptr();
        }
        Ok(())
    }

    /// A kernel's buffer, whose first value is `offset` values of `ty` from the start.
    ///
    /// # Safety
    /// The values are in bounds. If the buffer is written, nothing else uses them meanwhile.
    #[inline]
    pub unsafe fn buffer(&self, ty: Type, offset: isize, dims: &[Dim]) -> Result<AnyViewMut<'_>> {
        let bytes = offset * ty.bytes() as isize;
        // SAFETY: the caller's promise.
        Ok(unsafe {
            match &self.owner {
                Owner::Mirrored(block) => block.alias(bytes, ty, dims),
                _ => AnyViewMut::from_raw_parts(self.start.wrapping_offset(bytes), ty, dims),
            }
        }?)
    }

    pub fn duplicate(&self, device: Device) -> Result<Memory> {
        let copy = Memory::new(DType::U8, self.bytes, device)?;
        self.fetch(false)?;
        copy.fetch(true)?;
        // SAFETY: both have this many bytes, and the copy is new.
        unsafe { copy.start.copy_from_nonoverlapping(self.start, self.bytes) };
        Ok(copy)
    }

    pub fn address(&self, dtype: DType, offset: isize) -> *mut u8 {
        self.start.wrapping_offset(offset.wrapping_mul(dtype.bytes() as isize))
    }

    /// The address of the value at `offset`, after checking that there is one.
    #[inline]
    fn slot<T>(&self, offset: isize) -> *mut T {
        assert!((offset as usize) < self.bytes / size_of::<T>());
        self.start.cast::<T>().wrapping_offset(offset)
    }

    #[inline]
    pub fn get<const N: usize>(&self, offset: isize) -> [u8; N] {
        // SAFETY: the bytes are in bounds and initialised.
        unsafe { self.slot::<[u8; N]>(offset).read() }
    }

    /// # Safety
    /// Nothing else is using the memory.
    #[inline]
    pub unsafe fn set<const N: usize>(&self, offset: isize, value: [u8; N]) {
        // SAFETY: the bytes are in bounds, and the caller may write them.
        unsafe { self.slot::<[u8; N]>(offset).write(value) }
    }

    #[inline]
    pub fn bits(&self, dtype: DType, offset: isize) -> Bits {
        let part = |at| match dtype.ty().bytes() {
            1 if dtype == DType::Bool => (self.get(at) != [0]).into(),
            1 => u8::from_ne_bytes(self.get(at)).into(),
            2 => u16::from_ne_bytes(self.get(at)).into(),
            4 => u32::from_ne_bytes(self.get(at)).into(),
            _ => u64::from_ne_bytes(self.get(at)),
        };
        if dtype.is_complex() {
            [part(2 * offset), part(2 * offset + 1)]
        } else {
            [part(offset), 0]
        }
    }

    /// # Safety
    /// Nothing else is using the memory.
    #[inline]
    pub unsafe fn set_bits(&self, dtype: DType, offset: isize, bits: Bits) {
        for (at, part) in (offset * dtype.parts() as isize..).zip(&bits[..dtype.parts()]) {
            // SAFETY: the caller's promise.
            unsafe {
                match dtype.ty().bytes() {
                    1 => self.set(at, [*part as u8]),
                    2 => self.set(at, (*part as u16).to_ne_bytes()),
                    4 => self.set(at, (*part as u32).to_ne_bytes()),
                    _ => self.set(at, part.to_ne_bytes()),
                }
            }
        }
    }

    /// Copies `count` neighbouring values of `N` bytes from other memory.
    ///
    /// # Safety
    /// Nothing else is using this memory.
    #[inline]
    pub unsafe fn copy_row<const N: usize>(
        &self,
        at: isize,
        source: &Memory,
        from: isize,
        count: usize,
    ) {
        let last = count as isize - 1;
        let _in_bounds = (self.slot::<[u8; N]>(at + last), source.slot::<[u8; N]>(from + last));
        // SAFETY: both ends of both rows are in bounds, and the caller may write.
        unsafe { self.slot::<[u8; N]>(at).copy_from(source.slot(from), count) }
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        let Owner::Pooled(block) = &mut self.owner else { return };
        let mut pool = lock(&POOL);
        if let Some(block) = block.take().filter(|block| block.len() <= pool.limit) {
            let room = pool.limit - block.len();
            pool.shrink_to(room);
            pool.bytes += block.len();
            pool.blocks.push_back(block);
        }
    }
}

/// Calls a function whose one generic argument is the size of an element.
macro_rules! with_size {
    ($dtype:expr, $function:ident($($argument:expr),*)) => {
        match $dtype.bytes() {
            1 => $function::<1>($($argument),*),
            2 => $function::<2>($($argument),*),
            4 => $function::<4>($($argument),*),
            8 => $function::<8>($($argument),*),
            _ => $function::<16>($($argument),*),
        }
    };
}
pub(crate) use with_size;
