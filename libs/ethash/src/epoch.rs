//! Which cache and dataset a block uses.

use crate::error::excerpt;
use crate::{Error, Hash, Result};
use std::fmt;
use std::str::FromStr;

const ETHASH_BLOCKS: u64 = 30_000;
pub(crate) const ITEM_BYTES: u64 = 64;
pub(crate) const PAGE_BYTES: u64 = 128;

/// A schedule of epochs. A header does not say which one it follows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Chain {
    /// Ethereum, and any other chain with plain Ethash.
    #[default]
    Mainnet,
    /// Ethereum Classic, with Etchash from block 11,700,000.
    Classic,
    /// Ethereum Classic's test network, with Etchash from block 2,520,000.
    Mordor,
    /// Ethash with a cache of 1 KiB and a dataset of 32 KiB in every epoch, for tests.
    Test,
}

impl Chain {
    const NAMES: [(Chain, &str); 4] = [
        (Chain::Mainnet, "mainnet"),
        (Chain::Classic, "classic"),
        (Chain::Mordor, "mordor"),
        (Chain::Test, "test"),
    ];

    fn first_etchash_block(self) -> Option<u64> {
        match self {
            Chain::Classic => Some(11_700_000),
            Chain::Mordor => Some(2_520_000),
            Chain::Mainnet | Chain::Test => None,
        }
    }

    /// How many of Ethash's epochs the one around this block lasts.
    fn span_at(self, block: u64) -> u32 {
        if self.first_etchash_block().is_some_and(|first| block >= first) { 2 } else { 1 }
    }

    fn last_block(self) -> u64 {
        u64::from((Epoch::MAX + 1) * self.span_at(u64::MAX)) * ETHASH_BLOCKS - 1
    }
}

impl fmt::Display for Chain {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(Chain::NAMES.iter().find(|named| named.0 == *self).map_or("", |named| named.1))
    }
}

impl FromStr for Chain {
    type Err = Error;

    fn from_str(text: &str) -> Result<Chain> {
        let found = Chain::NAMES.iter().find(|named| named.1.eq_ignore_ascii_case(text.trim()));
        found.map(|named| named.0).ok_or_else(|| {
            let names = Chain::NAMES.map(|named| named.1).join(", ");
            Error::Input(format!("`{}` is not a chain; the chains are {names}", excerpt(text)))
        })
    }
}

/// The blocks of a chain that share a seed, a cache and a dataset.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Epoch {
    chain: Chain,
    number: u32,
    span: u32,
}

impl Epoch {
    /// The last epoch whose dataset items can be counted in 32 bits.
    pub const MAX: u32 = 32_639;

    /// On a chain that has Etchash, `number` counts Etchash's epochs.
    pub fn new(chain: Chain, number: u64) -> Result<Epoch> {
        match u32::try_from(number) {
            Ok(number @ ..=Epoch::MAX) => {
                Ok(Epoch { chain, number, span: chain.span_at(u64::MAX) })
            }
            _ => Err(Error::Limit(format!("epoch {number} is beyond the limit of {}", Epoch::MAX))),
        }
    }

    /// The epoch that holds a block.
    pub fn of_block(chain: Chain, block: u64) -> Result<Epoch> {
        let (span, last) = (chain.span_at(block), chain.last_block());
        if block > last {
            let message = format!("block {block} is beyond the limit of {last} on {chain}");
            return Err(Error::Limit(message));
        }
        Ok(Epoch { chain, number: (block / ETHASH_BLOCKS) as u32 / span, span })
    }

    /// The epoch that has this seed, if any does.
    pub fn of_seed(chain: Chain, seed: Hash) -> Result<Option<Epoch>> {
        let mut next = Hash::default();
        for rounds in 0..=chain.last_block() / ETHASH_BLOCKS {
            if next == seed {
                let epoch = Epoch::of_block(chain, rounds * ETHASH_BLOCKS)?;
                return Ok((rounds % u64::from(epoch.span) == 0).then_some(epoch));
            }
            next = Hash::of(&next.0)?;
        }
        Ok(None)
    }

    /// The number that sets the sizes. Etchash counts some numbers a second time.
    pub fn number(self) -> u32 {
        self.number
    }

    /// What the cache is made from.
    pub fn seed(self) -> Result<Hash> {
        (0..self.number * self.span).try_fold(Hash::default(), |seed, _| Hash::of(&seed.0))
    }

    /// The size of the cache.
    pub fn cache_bytes(self) -> u64 {
        let items = || prime_below((1 << 18) + (u64::from(self.number) << 11));
        if self.chain == Chain::Test { 1 << 10 } else { items() * ITEM_BYTES }
    }

    /// The size of the dataset.
    pub fn dataset_bytes(self) -> u64 {
        let pages = || prime_below((1 << 23) + (u64::from(self.number) << 16));
        if self.chain == Chain::Test { 32 << 10 } else { pages() * PAGE_BYTES }
    }

    /// The name of the cache's file, as go-ethereum or, on a chain with Etchash, core-geth has it.
    pub fn cache_file(self) -> Result<String> {
        self.file("cache")
    }

    /// The name of the dataset's file.
    pub fn dataset_file(self) -> Result<String> {
        self.file("full")
    }

    fn file(self, kind: &str) -> Result<String> {
        let seed = hex::encode(&self.seed()?.0[..8]);
        Ok(match self.chain {
            Chain::Mainnet => format!("{kind}-R23-{seed}"),
            Chain::Classic | Chain::Mordor => format!("{kind}-R23-{}-{seed}", self.number),
            // It must not replace the real file with the same seed.
            Chain::Test => format!("{kind}-R23-{seed}-test"),
        })
    }
}

impl fmt::Display for Epoch {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}epoch {}", if self.span == 2 { "Etchash " } else { "" }, self.number)
    }
}

fn prime_below(limit: u64) -> u64 {
    let is_prime = |n: &u64| (2..=n.isqrt()).all(|factor| !n.is_multiple_of(factor));
    (2..limit).rev().find(is_prime).expect("the limit is above 2")
}
