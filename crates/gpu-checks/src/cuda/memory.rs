//! A device's memories. No address of theirs is one that the host could use.

use std::collections::BTreeMap;

pub const TOTAL: usize = 12 << 30;
/// Something else on the card has the rest, as on any real one.
const FREE: usize = 10 << 30;
/// What memory holds before it is written, unless it is too large to fill.
pub const GARBAGE: u8 = 0xA5;
const MAX_FILLED: usize = 1 << 26;

/// An address is the number of a window, and then this many bits of offset.
const OFFSET_BITS: u32 = 34;
const DEVICE_SHIFT: u32 = 60;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Space {
    Global,
    Shared,
    Local,
    Parameters,
    Generic,
}

impl Space {
    /// Where it lies among generic addresses.
    pub fn window(self) -> u64 {
        (self as u64) << OFFSET_BITS
    }
}

pub struct Heap {
    blocks: BTreeMap<u64, Vec<u8>>,
    next: u64,
    used: usize,
}

impl Heap {
    pub const fn new(device: u64) -> Heap {
        Heap { blocks: BTreeMap::new(), next: device << DEVICE_SHIFT, used: 0 }
    }

    pub fn allocate(&mut self, bytes: usize) -> Option<u64> {
        self.used = self.used.checked_add(bytes).filter(|&used| used <= FREE)?;
        self.next += 1 << OFFSET_BITS;
        self.blocks.insert(self.next, vec![if bytes > MAX_FILLED { 0 } else { GARBAGE }; bytes]);
        Some(self.next)
    }

    pub fn free(&mut self, address: u64) -> bool {
        self.blocks.remove(&address).inspect(|block| self.used -= block.len()).is_some()
    }

    pub fn range(&mut self, address: u64, bytes: usize) -> Option<&mut [u8]> {
        let start = address >> OFFSET_BITS << OFFSET_BITS;
        self.blocks.get_mut(&start)?.get_mut((address - start) as usize..)?.get_mut(..bytes)
    }
}

/// What all the threads of a block can reach.
pub struct Spaces<'a> {
    pub heap: &'a mut Heap,
    pub parameters: Vec<u8>,
    pub shared: Vec<u8>,
}

impl Spaces<'_> {
    pub fn reach<'s>(
        &'s mut self,
        local: &'s mut [u8],
        mut space: Space,
        mut address: u64,
        bytes: usize,
    ) -> Result<&'s mut [u8], String> {
        if space == Space::Generic {
            let has_it = |space: &Space| space.window() >> OFFSET_BITS == address >> OFFSET_BITS;
            space = [Space::Shared, Space::Local].into_iter().find(has_it).unwrap_or(Space::Global);
            address -= space.window();
        }
        let within = |memory: &'s mut [u8]| memory.get_mut(address as usize..)?.get_mut(..bytes);
        let found = match space {
            Space::Shared => within(&mut self.shared),
            Space::Local => within(local),
            Space::Parameters => within(&mut self.parameters),
            _ => self.heap.range(address, bytes),
        };
        let found = found.filter(|_| address.is_multiple_of(bytes as u64));
        found.ok_or_else(|| {
            format!("{bytes} bytes at {space:?} {address:#x} are stray or misaligned")
        })
    }
}
