//! Verdicts, their order, and when they come.

use crate::sealed::{DIFFICULTY, NAMES, NUMBER, Sealed, integer};
use oxyhalide_ethash::{Chain, Engine, Error, Event, Fault, Hash, Summary, Task, Verifier};
use std::io::{Cursor, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

pub fn faults(mut verifier: Verifier, input: impl Into<Vec<u8>>) -> (Vec<Option<Fault>>, Summary) {
    let mut verdicts = Vec::new();
    let keep = |verdict| {
        verdicts.push(verdict);
        Ok::<(), Error>(())
    };
    verifier.read(Cursor::new(input.into()), keep).unwrap();
    verdicts.extend(verifier.flush().unwrap());
    (verdicts.iter().map(|verdict| verdict.fault).collect(), verifier.summary())
}

fn verifier() -> Verifier {
    Verifier::new(&Engine::new(), Chain::Test)
}

fn joined<'a>(headers: impl IntoIterator<Item = &'a Sealed>) -> Vec<u8> {
    headers.into_iter().flat_map(Sealed::rlp).collect()
}

#[test]
fn a_change_to_any_hashed_field_is_rejected() {
    let header = Sealed::new(2, Hash::default());
    assert_eq!(faults(verifier(), header.rlp()).0, [None]);
    for (at, name) in NAMES.iter().enumerate() {
        let mut changed = header.clone();
        match changed.0[at].last_mut() {
            Some(last) => *last ^= 1,
            None => changed.0[at].push(1),
        }
        let fault = faults(verifier(), changed.rlp()).0[0];
        assert!(matches!(fault, Some(Fault::TooLittleWork | Fault::WrongMixHash)), "{name}");
        let mut object = changed.json();
        object["hash"] = header.hash().to_string().into();
        assert_eq!(faults(verifier(), object.to_string()).0, [Some(Fault::WrongHash)]);
    }
}

#[test]
fn only_valid_headers_count_as_work() {
    let valid = Sealed::new(1, Hash::default());
    let cases = [
        (valid.clone(), None),
        (valid.with(NUMBER, integer(0)), Some(Fault::Genesis)),
        (valid.with(DIFFICULTY, integer(0)), Some(Fault::NoDifficulty)),
        (valid.with(DIFFICULTY, integer(1)), Some(Fault::WrongMixHash)),
        (valid.with(DIFFICULTY, integer(u64::MAX)), Some(Fault::TooLittleWork)),
        (valid.with(NUMBER, integer(979_200_000)), Some(Fault::BeyondLimit)),
        (Sealed::new(60_000, Hash::default()), None),
    ];
    let (found, summary) = faults(verifier(), joined(cases.iter().map(|case| &case.0)));
    assert_eq!(found, cases.map(|case| case.1));
    assert_eq!((summary.headers, summary.valid, summary.without_proof), (7, 2, 2));
    assert_eq!(summary.total_work, 10);
}

#[test]
fn links_are_checked_only_when_asked() {
    let (chain, stranger) = (Sealed::chain(29_998, 5), Sealed::new(30_003, Hash::default()));
    let input = joined([&chain[0], &chain[1], &chain[2], &chain[4], &stranger]);
    assert_eq!(faults(verifier(), input.clone()).0, [None; 5]);
    let expected = [None, None, None, Some(Fault::NotConsecutive), Some(Fault::WrongParent)];
    assert_eq!(faults(verifier().linked(true), input).0, expected);
}

#[test]
fn hashes_and_links_are_checked_without_proof_of_work_too() {
    use Fault::{Genesis, NoDifficulty, NotConsecutive, WrongHash, WrongParent};
    let sealed = Sealed::new(1, Hash::default());
    let merged = |number, parent: Hash| {
        sealed.with(DIFFICULTY, integer(0)).with(NUMBER, integer(number)).with(0, parent.0.into())
    };
    let (genesis, second) = (sealed.with(NUMBER, integer(0)), merged(2, sealed.hash()));
    for (pair, expected) in [
        ([&sealed, &second], [None, Some(NoDifficulty)]),
        ([&second, &merged(4, second.hash())], [Some(NoDifficulty), Some(NotConsecutive)]),
        ([&second, &merged(3, sealed.hash())], [Some(NoDifficulty), Some(WrongParent)]),
        ([&genesis, &genesis], [Some(Genesis), Some(NotConsecutive)]),
        ([&merged(u64::MAX, sealed.hash()), &genesis], [Some(NoDifficulty), Some(NotConsecutive)]),
    ] {
        assert_eq!(faults(verifier().linked(true), joined(pair)).0, expected);
    }
    for (hash, expected) in [(second.hash(), NoDifficulty), (sealed.hash(), WrongHash)] {
        let mut object = second.json();
        object["hash"] = hash.to_string().into();
        assert_eq!(faults(verifier(), object.to_string()).0, [Some(expected)]);
    }
}

#[test]
fn mixed_epochs_keep_their_order_and_share_caches() {
    let builds = Arc::new(AtomicUsize::new(0));
    let counter = builds.clone();
    let engine = Engine::new().with_observer(move |event| {
        if matches!(event, Event::Progress { task: Task::Cache, done, total, .. } if done == total)
        {
            counter.fetch_add(1, Ordering::Relaxed);
        }
    });
    let [a, b] = [1, 30_000].map(|number| Sealed::new(number, Hash::default()));
    let round = joined([&a, &b, &a.with(DIFFICULTY, integer(1))]);
    let (mut verifier, mut found) = (Verifier::new(&engine, Chain::Test), Vec::new());
    oxyhalide_ethash::read_headers(&round.repeat(3000)[..], |header| {
        verifier.push(&header).map(|verdicts| found.extend(verdicts))
    })
    .unwrap();
    assert_eq!(found.len(), 8192, "no more than a window for each epoch may wait");
    found.extend(verifier.flush().unwrap());
    let expected = [(1, None), (30_000, None), (1, Some(Fault::WrongMixHash))].repeat(3000);
    assert!(found.iter().map(|verdict| (verdict.block, verdict.fault)).eq(expected));
    assert_eq!(builds.load(Ordering::Relaxed), 3);
}

#[test]
fn a_verdict_comes_while_its_pipe_is_still_open() {
    let (reader, mut writer) = std::io::pipe().unwrap();
    writeln!(writer, "{}", Sealed::new(1, Hash::default()).json()).unwrap();
    let (close, closed) = std::sync::mpsc::channel();
    let holder = std::thread::spawn(move || {
        let _open = writer;
        closed.recv_timeout(std::time::Duration::from_secs(60))
    });
    let pass_on = |verdict: oxyhalide_ethash::Verdict| {
        _ = close.send(verdict.fault);
        Ok::<(), Error>(())
    };
    verifier().read(reader, pass_on).unwrap();
    assert_eq!(holder.join().unwrap(), Ok(None));
}
