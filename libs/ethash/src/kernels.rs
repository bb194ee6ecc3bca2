//! The compiled pipelines, and the shapes of their buffers.

use crate::{Evaluation, Hash, Result};
use oxyhalide_runtime::device::Device;
use oxyhalide_runtime::{Buffer, View, ViewMut};

mod compiled {
    oxyhalide_runtime::include_kernels!("kernels");
}

mod compiled_for_gpu {
    oxyhalide_runtime::include_kernels!("gpu_kernels");
}

/// Calls the version of a kernel that is for a processor.
macro_rules! call {
    ($processor:expr, $kernel:ident($($argument:expr),*)) => {
        match $processor {
            Processor::Cpu => compiled::$kernel($($argument),*),
            Processor::Device(device) => compiled_for_gpu::$kernel(device, $($argument),*),
        }
    };
}

pub(crate) const ITEM_WORDS: i32 = 16;
pub(crate) const PAGE_WORDS: i32 = 32;
const STATE_LANES: usize = 25;
const LIGHT_STEPS: u32 = 64;

/// An item in lanes.
pub(crate) type Item = [u64; 8];

/// The elements of a buffer that this crate allocated.
pub(crate) fn elements<T: bytemuck::Pod>(buffer: &Buffer<u32>) -> &[T] {
    bytemuck::cast_slice(buffer.as_slice().expect("it is dense"))
}

pub(crate) fn elements_mut<T: bytemuck::Pod>(buffer: &mut Buffer<u32>) -> &mut [T] {
    bytemuck::cast_slice_mut(buffer.as_mut_slice().expect("it is dense"))
}

fn rows<const N: usize>(rows: &[[u64; N]]) -> Result<View<'_, u64>> {
    Ok(View::from_slice(rows.as_flattened(), [N as i32, rows.len() as i32])?)
}

/// The Keccak digest of `BYTES` bytes, which is 32 or 64.
pub(crate) fn keccak<const BYTES: usize>(message: &[u8]) -> Result<[u8; BYTES]> {
    let rate = 8 * STATE_LANES - 2 * BYTES;
    let mut blocks = vec![[0u64; STATE_LANES]; message.len() / rate + 1];
    for (block, part) in blocks.iter_mut().zip(message.chunks(rate)) {
        bytemuck::bytes_of_mut(block)[..part.len()].copy_from_slice(part);
    }
    let last = bytemuck::bytes_of_mut(&mut blocks[message.len() / rate]);
    last[message.len() % rate] |= 0x01;
    last[rate - 1] |= 0x80;
    let mut digest = Item::default();
    compiled::sponge(&rows(&blocks)?, &mut ViewMut::from_slice(&mut digest, [8])?)?;
    Ok(*bytemuck::bytes_of(&digest).first_chunk().expect("a digest is at most an item"))
}

/// Makes each of `items` the hash of the one before, XORed with its own of `others`.
pub(crate) fn chain(previous: Item, others: &[Item], items: &mut [Item]) -> Result<()> {
    let extents = [8, items.len() as i32];
    let mut items = ViewMut::from_slice(items.as_flattened_mut(), extents)?;
    Ok(compiled::chain(&View::from_slice(&previous, [8])?, &rows(others)?, &mut items)?)
}

/// Where the kernels that hash in bulk run.
#[derive(Clone, Copy, Default)]
pub(crate) enum Processor {
    #[default]
    Cpu,
    Device(Device),
}

impl Processor {
    /// How many times more work than one thread's it takes to keep this busy.
    pub fn breadth(&self) -> Result<usize> {
        Ok(match self {
            Processor::Cpu => oxyhalide_runtime::thread_count()?,
            Processor::Device(device) => device.info().compute_units.max(1) as usize,
        })
    }

    /// Fills `words` with the dataset's items from `first` on.
    pub fn items(&self, cache: &Buffer<u32>, first: u32, words: &mut [u32]) -> Result<()> {
        let extents = [ITEM_WORDS, words.len() as i32 / ITEM_WORDS];
        Ok(call!(self, items(cache, first, 1, &mut ViewMut::from_slice(words, extents)?))?)
    }

    /// Evaluates each seal hash with its nonce, for a dataset of `pages`.
    pub fn light(
        &self,
        cache: &Buffer<u32>,
        pages: u32,
        attempts: &[(Hash, u64)],
    ) -> Result<Vec<Evaluation>> {
        let lanes = attempts.iter().map(|&(seal_hash, nonce)| {
            let [a, b, c, d] = seal_hash.lanes();
            [a, b, c, d, nonce]
        });
        let count = attempts.len() as i32;
        let mixes = || Buffer::<u32>::new([ITEM_WORDS, 2 * count]);
        let (mut first, mut mix, mut next) = (mixes()?, mixes()?, mixes()?);
        call!(self, light_start(&rows(&lanes.collect::<Vec<_>>())?, &mut first))?;
        for step in 0..LIGHT_STEPS {
            let before = if step == 0 { &first } else { &mix };
            call!(self, light_step(cache, pages, step, &first, before, &mut next))?;
            std::mem::swap(&mut mix, &mut next);
        }
        let mut words = Buffer::new([ITEM_WORDS, count])?;
        call!(self, light_finish(&first, &mix, &mut words))?;
        evaluations(attempts.iter().map(|attempt| attempt.1), &words)
    }

    pub fn full(
        &self,
        dataset: &Buffer<u32>,
        seal_hash: Hash,
        nonces: &[u64],
    ) -> Result<Vec<Evaluation>> {
        let (lanes, count) = (seal_hash.lanes(), nonces.len() as i32);
        let (seal_hash, list) =
            (View::from_slice(&lanes, [4])?, View::from_slice(nonces, [count])?);
        let mut words = Buffer::new([ITEM_WORDS, count])?;
        call!(self, full_hashes(dataset, &seal_hash, &list, &mut words))?;
        evaluations(nonces.iter().copied(), &words)
    }

    /// Those of `count` nonces whose results are within the top 64 bits of the boundary.
    pub fn candidates(
        &self,
        dataset: &Buffer<u32>,
        [seal_hash, boundary]: [Hash; 2],
        first: u64,
        count: usize,
    ) -> Result<Vec<u64>> {
        let (lanes, limit) = (seal_hash.lanes(), boundary.lanes()[0].swap_bytes());
        let mut passed = Buffer::<u32>::new([count.div_ceil(32) as i32])?;
        call!(self, search(dataset, &View::from_slice(&lanes, [4])?, first, limit, &mut passed))?;
        passed.copy_to_host()?;
        let words = elements::<u32>(&passed).iter().enumerate().filter(|(_, word)| **word != 0);
        let offsets = words.flat_map(|(at, word)| {
            (0..32).filter(move |bit| word >> bit & 1 == 1).map(move |bit| 32 * at + bit)
        });
        let offsets = offsets.take_while(|&offset| offset < count);
        Ok(offsets.map(|offset| first.wrapping_add(offset as u64)).collect())
    }
}

fn evaluations(nonces: impl Iterator<Item = u64>, words: &Buffer<u32>) -> Result<Vec<Evaluation>> {
    words.copy_to_host()?;
    let each = nonces.zip(elements::<[u32; 16]>(words));
    Ok(each.map(|(nonce, words)| Evaluation::from_words(nonce, words)).collect())
}
