//! Checks the seals of a stream of headers, in batches that share a cache.

use crate::{Cache, Chain, Engine, Epoch, Error, Hash, Header, Result, U256};
use crate::{boundary, kernels, read_headers, room};
use std::fmt;
use std::io::Read;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

/// Headers that wait for each epoch among them, so that building its cache is worth while.
const WINDOW: usize = 4096;
const MAX_WAITING: usize = 64 * WINDOW;
/// How long they wait for slow input, again for each epoch.
const PATIENCE: Duration = Duration::from_secs(1);
/// The most caches that are built at once, and so are in memory together.
const MAX_CACHES: usize = 8;
/// Headers that are read while others are being hashed.
const READ_AHEAD: usize = 1024;

/// Why a header is not valid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fault {
    /// It is block 0.
    Genesis,
    /// Its difficulty is 0.
    NoDifficulty,
    /// Its number is past [`Epoch::MAX`], so its seal was not checked.
    BeyondLimit,
    /// The `hash` that came with it is not the hash of its fields.
    WrongHash,
    /// Its result is above its boundary.
    TooLittleWork,
    /// Its mix hash is not the one that its nonce gives.
    WrongMixHash,
    /// Its number is not one more than that of the header before.
    NotConsecutive,
    /// Its parent is not the header before.
    WrongParent,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Fault::Genesis => "no proof of work: it is a genesis block",
            Fault::NoDifficulty => "no proof of work: its difficulty is 0, as after the Merge",
            Fault::BeyondLimit => "its number is beyond the limit, so it was not checked",
            Fault::WrongHash => "its `hash` is not the hash of its fields",
            Fault::TooLittleWork => "its nonce and mix hash do not meet its difficulty",
            Fault::WrongMixHash => "its mix hash is wrong, or it is from another chain",
            Fault::NotConsecutive => "its number does not follow that of the header before",
            Fault::WrongParent => "its parent hash is not the hash of the header before",
        })
    }
}

/// The outcome for one header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Verdict {
    /// Its number.
    pub block: u64,
    /// Nothing if it is valid.
    pub fault: Option<Fault>,
}

/// The verdicts that have been given so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// How many there were.
    pub headers: u64,
    /// How many were valid.
    pub valid: u64,
    /// How many of the rest were genesis blocks or had no difficulty.
    pub without_proof: u64,
    /// The sum of the difficulties of the valid ones. A header counts each time that it is given.
    pub total_work: U256,
}

/// Takes headers one at a time, and gives their verdicts in the same order, some time later.
///
/// A valid seal proves the difficulty that its header claims. Nothing here checks that this is the
/// difficulty that the chain's rules ask for.
pub struct Verifier {
    engine: Engine,
    chain: Chain,
    linked: bool,
    previous: Option<(u64, Hash)>,
    waiting: Vec<Waiting>,
    /// Those that the waiting headers need.
    epochs: Vec<Epoch>,
    cache: Option<Cache>,
    summary: Summary,
}

struct Waiting {
    verdict: Verdict,
    epoch: Option<Epoch>,
    attempt: (Hash, u64),
    mix_hash: Hash,
    difficulty: U256,
}

impl Verifier {
    /// One that checks each header on its own.
    pub fn new(engine: &Engine, chain: Chain) -> Verifier {
        let (previous, waiting, epochs, cache, summary) = Default::default();
        let (engine, linked) = (engine.clone(), false);
        Verifier { engine, chain, linked, previous, waiting, epochs, cache, summary }
    }

    /// Whether each header must also be the child of the one before.
    pub fn linked(self, linked: bool) -> Verifier {
        Verifier { linked, ..self }
    }

    /// Adds the headers of `input`, in any form that [`read_headers`] takes, and calls `each` with
    /// the verdicts as they become ready. Call [`Verifier::flush`] after the last input.
    ///
    /// Another thread reads, so verdicts also come while a pipe has nothing more to give.
    pub fn read<E: From<Error>>(
        &mut self,
        input: impl Read + Send + 'static,
        mut each: impl FnMut(Verdict) -> Result<(), E>,
    ) -> Result<(), E> {
        let (sender, headers) = mpsc::sync_channel(READ_AHEAD);
        let unwanted = |_| Error::Input("the reading was given up".to_owned());
        let reader = std::thread::spawn(move || {
            read_headers(input, |header| sender.send(header).map_err(unwanted))
        });
        let mut since = Instant::now();
        loop {
            let patience = PATIENCE * self.epochs.len().max(1) as u32;
            let verdicts = match headers.recv_timeout(patience.saturating_sub(since.elapsed())) {
                Ok(header) => self.push(&header)?,
                Err(RecvTimeoutError::Timeout) => self.flush()?,
                Err(RecvTimeoutError::Disconnected) => break,
            };
            verdicts.into_iter().try_for_each(&mut each)?;
            if self.waiting.is_empty() {
                since = Instant::now();
            }
        }
        Ok(reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?)
    }

    /// Adds a header, and gives the verdicts that are now ready.
    pub fn push(&mut self, header: &Header) -> Result<Vec<Verdict>> {
        let epoch = Epoch::of_block(self.chain, header.number).ok();
        let fault = self.plain_fault(header, epoch)?;
        let epoch = epoch.filter(|_| fault.is_none());
        self.epochs.extend(epoch.filter(|epoch| !self.epochs.contains(epoch)));
        self.previous = Some((header.number, header.hash));
        self.waiting.push(Waiting {
            verdict: Verdict { block: header.number, fault },
            epoch,
            attempt: (header.seal_hash, header.nonce),
            mix_hash: header.mix_hash,
            difficulty: header.difficulty,
        });
        let is_full = self.waiting.len() >= (WINDOW * self.epochs.len()).min(MAX_WAITING);
        if is_full { self.flush() } else { Ok(Vec::new()) }
    }

    /// What can be told without a cache.
    fn plain_fault(&self, header: &Header, epoch: Option<Epoch>) -> Result<Option<Fault>> {
        let before = self.previous.filter(|_| self.linked);
        Ok(Some(if epoch.is_none() && header.difficulty != 0 {
            Fault::BeyondLimit
        } else if header.claimed_hash.is_some_and(|claimed| claimed != header.hash) {
            Fault::WrongHash
        } else if before.is_some_and(|(number, _)| number.checked_add(1) != Some(header.number)) {
            Fault::NotConsecutive
        } else if before.is_some_and(|(_, hash)| hash != header.parent_hash) {
            Fault::WrongParent
        } else if header.difficulty == 0 {
            Fault::NoDifficulty
        } else if header.number == 0 {
            Fault::Genesis
        } else if claimed_result(header)? > boundary(header.difficulty) {
            Fault::TooLittleWork
        } else {
            return Ok(None);
        }))
    }

    /// Gives the verdicts of all the headers that are still waiting.
    pub fn flush(&mut self) -> Result<Vec<Verdict>> {
        if let Some(cache) = self.cache.take() {
            self.epochs.retain(|&epoch| epoch != cache.epoch());
            self.check_mix_hashes(&cache)?;
            self.cache = self.epochs.is_empty().then_some(cache);
        }
        // Caches that are built together then take about as long as each other.
        self.epochs.sort_by_key(|epoch| epoch.number());
        let at_once = caches_at_once(
            &self.epochs,
            oxyhalide_runtime::thread_count()?,
            room::available_memory(),
        );
        for epochs in self.epochs.clone().rchunks(at_once).rev() {
            self.cache = None;
            for cache in self.engine.caches(epochs)? {
                self.check_mix_hashes(&cache)?;
                self.cache = Some(cache);
            }
        }
        self.epochs.clear();
        self.waiting.iter().for_each(|waiting| self.summary.add(waiting));
        Ok(self.waiting.drain(..).map(|waiting| waiting.verdict).collect())
    }

    fn check_mix_hashes(&mut self, cache: &Cache) -> Result<()> {
        let epoch = Some(cache.epoch());
        let batch: Vec<_> = self.waiting.iter_mut().filter(|each| each.epoch == epoch).collect();
        let attempts: Vec<_> = batch.iter().map(|waiting| waiting.attempt).collect();
        for (waiting, evaluation) in batch.into_iter().zip(cache.hash_each(&attempts)?) {
            let is_wrong = evaluation.mix_hash != waiting.mix_hash;
            waiting.verdict.fault = is_wrong.then_some(Fault::WrongMixHash);
        }
        Ok(())
    }

    /// The totals, without the headers that are still waiting.
    pub fn summary(&self) -> Summary {
        self.summary
    }
}

impl Summary {
    fn add(&mut self, waiting: &Waiting) {
        self.headers += 1;
        match waiting.verdict.fault {
            None => {
                self.valid += 1;
                self.total_work = self.total_work.saturating_add(waiting.difficulty);
            }
            Some(Fault::Genesis | Fault::NoDifficulty) => self.without_proof += 1,
            Some(_) => {}
        }
    }
}

/// How many caches to build together, of `epochs` in ascending order. Each builder checks the free
/// memory before the others have touched theirs, so their sum is checked here. Half is left alone,
/// since building them together only saves time.
fn caches_at_once(epochs: &[Epoch], threads: usize, memory: u64) -> usize {
    let largest = epochs.iter().rev().take(threads.min(MAX_CACHES));
    let sums = largest.scan(0, |sum, epoch| {
        *sum += epoch.cache_bytes();
        Some(*sum)
    });
    sums.take_while(|&sum| sum <= memory / 2).count().max(1)
}

/// The result, if the header's mix hash is the true one.
fn claimed_result(header: &Header) -> Result<Hash> {
    let attempt = [&header.seal_hash.0[..], &header.nonce.to_le_bytes()].concat();
    Hash::of(&[&kernels::keccak::<64>(&attempt)?[..], &header.mix_hash.0].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn caches_that_are_built_together_fit_in_memory_together() {
        // Each of the last eight takes just under 4 GiB.
        let numbers = [0, 1].into_iter().chain(32_000..32_008);
        let epochs = Vec::from_iter(numbers.map(|n| Epoch::new(Chain::Mainnet, n).unwrap()));
        for (threads, gibibytes, expected) in [(16, 1024, 8), (2, 1024, 2), (16, 24, 3), (16, 1, 1)]
        {
            assert_eq!(caches_at_once(&epochs, threads, gibibytes << 30), expected);
        }
        assert_eq!(caches_at_once(&epochs[..2], 16, 1 << 30), 2);
    }
}
