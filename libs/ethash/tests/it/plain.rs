//! Ethash as its specification has it, on another Keccak: the oracle for the kernels.

use oxyhalide_ethash::{Evaluation, Hash};
use sha3::{Digest, Keccak256, Keccak512};

pub type Item = [u32; 16];

pub fn keccak256(message: &[u8]) -> Hash {
    Hash(Keccak256::digest(message).into())
}

fn keccak512<T: bytemuck::Pod>(message: &[T]) -> Item {
    bytemuck::pod_read_unaligned(&Keccak512::digest(bytemuck::cast_slice::<T, u8>(message)))
}

fn fnv(a: u32, b: u32) -> u32 {
    a.wrapping_mul(0x0100_0193) ^ b
}

pub fn cache(seed: Hash, count: usize) -> Vec<Item> {
    let chain = std::iter::successors(Some(keccak512(&seed.0)), |item| Some(keccak512(item)));
    let mut items: Vec<Item> = chain.take(count).collect();
    for i in (0..3 * count).map(|turn| turn % count) {
        let (before, other) = (items[(i + count - 1) % count], items[items[i][0] as usize % count]);
        items[i] = keccak512(&std::array::from_fn::<_, 16, _>(|word| before[word] ^ other[word]));
    }
    items
}

pub fn item(cache: &[Item], index: u32) -> Item {
    let mut mix = cache[index as usize % cache.len()];
    mix[0] ^= index;
    mix = keccak512(&mix);
    for turn in 0..256 {
        let parent = cache[fnv(index ^ turn, mix[turn as usize % 16]) as usize % cache.len()];
        mix = std::array::from_fn(|word| fnv(mix[word], parent[word]));
    }
    keccak512(&mix)
}

pub fn hashimoto(
    (seal_hash, nonce): (Hash, u64),
    pages: u32,
    mut item: impl FnMut(u32) -> Item,
) -> Evaluation {
    let start = keccak512(&[&seal_hash.0[..], &nonce.to_le_bytes()].concat());
    let mut mix = [start, start].concat();
    for turn in 0..64 {
        let page = fnv(turn ^ start[0], mix[turn as usize % 32]) % pages;
        let words = [item(2 * page), item(2 * page + 1)].concat();
        mix = mix.iter().zip(words).map(|(&old, new)| fnv(old, new)).collect();
    }
    let folded: Vec<u32> = mix.chunks(4).map(|w| fnv(fnv(fnv(w[0], w[1]), w[2]), w[3])).collect();
    let result = keccak256(bytemuck::cast_slice(&[&start[..], &folded].concat()));
    let mix_hash = Hash(bytemuck::pod_read_unaligned(bytemuck::cast_slice(&folded)));
    Evaluation { nonce, mix_hash, result }
}

/// The dataset of the test chain.
pub struct Tiny(pub Vec<Item>);

impl Tiny {
    pub fn new(epoch: u64) -> Tiny {
        let cache = cache(seed(epoch), 16);
        Tiny((0..512).map(|index| item(&cache, index)).collect())
    }

    pub fn hash(&self, seal_hash: Hash, nonce: u64) -> Evaluation {
        hashimoto((seal_hash, nonce), 256, |index| self.0[index as usize])
    }
}

pub fn seed(rounds: u64) -> Hash {
    (0..rounds).fold(Hash::default(), |seed, _| keccak256(&seed.0))
}
