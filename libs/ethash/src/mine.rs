//! Seals a node's blocks. One thread asks for work while the caller's searches.

use crate::dataset::SEARCH_BATCH;
use crate::node::{Trouble, Work};
use crate::{Cache, Chain, Dataset, Engine, Epoch, Error, Evaluation, Hash, Node, Result};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

const POLL: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
/// Once the pause is longer, a solution is given up: it may be what the node fails on.
const LONGEST_RESEND: Duration = Duration::from_secs(1);
const RATE_PERIOD: Duration = Duration::from_secs(5);
/// How often an idle miner asks whether to stop.
const IDLE: Duration = Duration::from_millis(20);

/// What happened while mining.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Report {
    /// The node has new work, which replaces the old.
    #[non_exhaustive]
    Work {
        /// What is to be sealed.
        seal_hash: Hash,
        /// The epoch of its block.
        epoch: Epoch,
        /// Its block, if the node says.
        block: Option<u64>,
    },
    /// A solution was sent.
    #[non_exhaustive]
    Submitted {
        /// What it seals.
        seal_hash: Hash,
        /// The nonce and its hashes.
        solution: Evaluation,
        /// The node's answer.
        accepted: bool,
    },
    /// The cache did not confirm a solution. It was not sent, and the cache and the dataset are
    /// built again.
    #[non_exhaustive]
    Miscomputed {
        /// The nonce that was found.
        nonce: u64,
    },
    /// A call failed, and will be made again.
    #[non_exhaustive]
    Trouble {
        /// Why.
        cause: String,
        /// After how long.
        pause: Duration,
    },
    /// Hashes a second, over the last few seconds.
    Rate(f64),
}

impl Engine {
    /// Mines until `stop` returns true, which is asked several times a second. A call that fails
    /// is reported and made again. Work whose dataset does not fit is an error, and so is a second
    /// wrong solution in one epoch.
    pub fn mine(
        &self,
        node: &Node,
        chain: Chain,
        mut stop: impl FnMut() -> bool,
        mut report: impl FnMut(Report),
    ) -> Result<()> {
        let mut feed = Feed::start(node.clone(), chain, &mut report);
        self.mine_with(Engine::dataset_while, node, &mut feed, &mut stop)
    }

    fn mine_with(
        &self,
        load: Load,
        node: &Node,
        feed: &mut Feed,
        stop: &mut dyn FnMut() -> bool,
    ) -> Result<()> {
        let (mut engine, mut cache, mut doubted) = (self.clone(), None, None);
        while !stop() {
            let Some(Work { epoch, .. }) = feed.work(IDLE) else { continue };
            engine.doubts_checksums = doubted == Some(epoch);
            let mut wanted =
                || !stop() && feed.work(Duration::ZERO).is_none_or(|work| work.epoch == epoch);
            let Some(dataset) = load(&engine, epoch, &mut cache, &mut wanted)? else { continue };
            let batch = (SEARCH_BATCH * self.processor.breadth()?) as u64;
            let miner = Miner { node, dataset, cache: engine.cache_in(&mut cache, epoch)?, batch };
            let Some(nonce) = miner.run(feed, stop)? else { continue };
            if doubted.replace(epoch) == Some(epoch) {
                return Err(Error::Miscomputed(epoch));
            }
            (feed.report)(Report::Miscomputed { nonce });
            // Either of the two may be the wrong one.
            cache = None;
        }
        Ok(())
    }
}

/// [`Engine::dataset_while`], or a test's faulty one.
type Load =
    fn(&Engine, Epoch, &mut Option<Cache>, &mut dyn FnMut() -> bool) -> Result<Option<Dataset>>;

struct Miner<'a> {
    node: &'a Node,
    dataset: Dataset,
    cache: &'a Cache,
    batch: u64,
}

impl Miner<'_> {
    /// Mines for as long as the dataset serves. Gives the nonce of a wrong solution, if one ends it.
    fn run(&self, feed: &mut Feed, stop: &mut dyn FnMut() -> bool) -> Result<Option<u64>> {
        // Miners that started at one nonce would repeat each other's work.
        let (mut first, mut backoff) = (fastrand::u64(..), Backoff::default());
        let (mut since, mut hashes) = (Instant::now(), 0);
        while !stop() {
            let Some(work) = feed.work(IDLE) else { continue };
            if work.epoch != self.dataset.epoch() {
                break;
            }
            let found =
                self.dataset.search(work.seal_hash, work.boundary, first, self.batch).next();
            hashes += self.batch;
            if since.elapsed() >= RATE_PERIOD {
                feed.tell_rate(hashes as f64 / since.elapsed().as_secs_f64());
                (since, hashes) = (Instant::now(), 0);
            }
            if let Some(solution) = found.transpose()? {
                if !self.cache.confirms(work.seal_hash, solution)? {
                    return Ok(Some(solution.nonce));
                }
                if !self.deliver(feed, work, solution, &mut backoff) {
                    // The same nonces are searched again, so it is not lost if the work stays.
                    continue;
                }
            }
            first = first.wrapping_add(self.batch);
        }
        Ok(None)
    }

    /// Whether the solution is done with. One for stale work is not sent.
    fn deliver(
        &self,
        feed: &mut Feed,
        work: Work,
        solution: Evaluation,
        backoff: &mut Backoff,
    ) -> bool {
        if feed.work(Duration::ZERO) != Some(work) {
            return false;
        }
        let answer = self.node.submit(work.seal_hash, &solution);
        let pause = backoff.after(&answer).unwrap_or_default();
        let is_answered = answer.is_ok();
        (feed.report)(match answer {
            Ok(accepted) => Report::Submitted { seal_hash: work.seal_hash, solution, accepted },
            Err(cause) => Report::Trouble { cause, pause },
        });
        feed.doubt_for(pause);
        is_answered || pause > LONGEST_RESEND
    }
}

#[derive(Default)]
struct Backoff(Option<Duration>);

impl Backoff {
    /// The pause after a call that failed, which doubles with each in a row.
    fn after<T>(&mut self, answer: &Result<T, Trouble>) -> Option<Duration> {
        let longer = self.0.map_or(POLL, |pause| LONGEST_PAUSE.min(2 * pause));
        self.0 = answer.is_err().then_some(longer);
        self.0
    }
}

/// The node's latest work, from a thread that ends soon after this is dropped.
struct Feed<'a> {
    answers: Receiver<Answer>,
    /// Each message brings the next poll forward, and may hold a rate to pass on.
    nudges: Sender<Option<u64>>,
    report: &'a mut dyn FnMut(Report),
    latest: Option<Work>,
    is_current: bool,
    /// An answer to an earlier question may be out of date.
    trusted_from: Instant,
}

struct Answer {
    asked: Instant,
    work: Result<Work, Trouble>,
    pause: Duration,
}

impl<'a> Feed<'a> {
    fn start(node: Node, chain: Chain, report: &'a mut dyn FnMut(Report)) -> Feed<'a> {
        let ((answer, answers), (nudges, nudged)) = (mpsc::channel(), mpsc::channel());
        let trusted_from = Instant::now();
        std::thread::spawn(move || poll(&node, chain, &answer, &nudged));
        Feed { answers, nudges, report, latest: None, is_current: false, trusted_from }
    }

    /// Nothing while the node fails, since its last work may be stale. Then waits up to `patience`.
    fn work(&mut self, patience: Duration) -> Option<Work> {
        let mut wait = if self.is_current { Duration::ZERO } else { patience };
        while let Ok(Answer { asked, work, pause }) = self.answers.recv_timeout(wait) {
            (self.is_current, wait) = (work.is_ok() && asked >= self.trusted_from, Duration::ZERO);
            match work {
                Ok(work) if self.latest.replace(work) == Some(work) => {}
                Ok(Work { seal_hash, epoch, block, .. }) => {
                    (self.report)(Report::Work { seal_hash, epoch, block });
                }
                Err(cause) => (self.report)(Report::Trouble { cause, pause }),
            }
        }
        self.latest.filter(|_| self.is_current)
    }

    /// Gives no work until the node has been asked again, after `pause`.
    fn doubt_for(&mut self, pause: Duration) {
        (self.is_current, self.trusted_from) = (false, Instant::now() + pause);
        _ = self.nudges.send(None);
    }

    fn tell_rate(&mut self, rate: f64) {
        (self.report)(Report::Rate(rate));
        _ = self.nudges.send(Some(rate as u64));
    }
}

fn poll(node: &Node, chain: Chain, answers: &Sender<Answer>, nudges: &Receiver<Option<u64>>) {
    let miner = Hash(std::array::from_fn(|_| fastrand::u8(..)));
    let mut backoff = Backoff::default();
    loop {
        let (asked, work) = (Instant::now(), node.work(chain));
        let pause = backoff.after(&work).unwrap_or(POLL);
        _ = answers.send(Answer { asked, work, pause });
        match nudges.recv_timeout(pause) {
            Ok(Some(rate)) => node.tell_rate(rate, miner),
            Ok(None) | Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dataset_that_is_wrong_again_ends_the_mining() {
        let unused = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let node = Node::new(&format!("http://{}", unused.local_addr().unwrap())).unwrap();
        let epoch = Epoch::new(Chain::Test, 0).unwrap();
        let work =
            Work { seal_hash: Hash([1; 32]), boundary: Hash([0xff; 32]), epoch, block: None };
        let mut reports = Vec::new();
        let mut feed = Feed {
            answers: mpsc::channel().1,
            nudges: mpsc::channel().0,
            report: &mut |report| reports.push(report),
            latest: Some(work),
            is_current: true,
            trusted_from: Instant::now(),
        };
        let faulty: Load = |engine, epoch, _, _| Dataset::stand_in(engine, epoch).map(Some);
        let mut turns = 0..100;
        let outcome =
            Engine::new().mine_with(faulty, &node, &mut feed, &mut || turns.next().is_none());
        assert!(matches!(outcome, Err(Error::Miscomputed(_))), "{outcome:?}");
        reports.retain(|report| !matches!(report, Report::Rate(_)));
        assert!(matches!(reports[..], [Report::Miscomputed { .. }]), "{reports:?}");
    }
}
