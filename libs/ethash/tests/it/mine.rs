//! Mining for a test node that also sends errors, nonsense and silence.

use crate::files::ATTRIBUTE;
use crate::node::{Reply, TestNode};
use crate::plain::{self, Tiny};
use crate::{skip, tiny_epoch};
use oxyhalide_ethash::{Chain, Engine, Hash, Node, Report, U256, boundary, parse_nonce};
use serde_json::{Value, json};
use std::cell::RefCell;
use std::time::{Duration, Instant};

const DIFFICULTY: U256 = U256::new(50);

fn work(mark: u8, epoch: u64, boundary: Hash) -> Value {
    let hashes = [Hash([mark; 32]), plain::seed(epoch), boundary].map(|hash| hash.to_string());
    Value::from_iter(hashes.into_iter().chain([format!("{:#x}", epoch * 30_000 + 1)]))
}

fn easy_work(mark: u8, epoch: u64) -> Value {
    work(mark, epoch, boundary(DIFFICULTY))
}

/// Its reports, up to the one that makes `count` accepted solutions.
fn mine(engine: &Engine, node: &TestNode, count: usize) -> Vec<Report> {
    let is_accepted = |report: &&Report| matches!(report, Report::Submitted { accepted: true, .. });
    mine_until(engine, node, |reports| reports.iter().filter(is_accepted).count() == count)
}

fn mine_until(engine: &Engine, node: &TestNode, done: impl Fn(&[Report]) -> bool) -> Vec<Report> {
    let (reports, start) = (RefCell::new(Vec::new()), Instant::now());
    let stop = || {
        assert!(start.elapsed().as_secs() < 60, "{:#?}", reports.borrow());
        done(&reports.borrow())
    };
    let node = Node::new(&node.url()).unwrap().with_timeout(Duration::from_secs(2));
    engine.mine(&node, Chain::Test, stop, |report| reports.borrow_mut().push(report)).unwrap();
    reports.into_inner()
}

fn troubles(reports: &[Report]) -> Vec<(&str, u128)> {
    let each = reports.iter().filter_map(|report| match report {
        Report::Trouble { cause, pause, .. } => Some((&cause[..], pause.as_millis())),
        _ => None,
    });
    each.collect()
}

#[track_caller]
fn assert_solves(submission: &Value, mark: u8, epoch: u64) {
    let nonce = parse_nonce(submission[0].as_str().unwrap()).unwrap();
    let (seal_hash, dataset) = (Hash([mark; 32]), Tiny::new(epoch));
    let seal = dataset.hash(seal_hash, nonce);
    let expected = [format!("0x{nonce:016x}"), seal_hash.to_string(), seal.mix_hash.to_string()];
    assert_eq!(*submission, json!(expected));
    assert!(seal.result <= boundary(DIFFICULTY));
}

/// Gives each work in turn until it is solved, and the last for good.
fn giving(works: Vec<Value>) -> TestNode {
    let mut solved = 0;
    TestNode::start(move |method| {
        solved += usize::from(method == "eth_submitWork");
        let work = works[solved.min(works.len() - 1)].clone();
        Reply::Result(if method == "eth_getWork" { work } else { true.into() })
    })
}

#[test]
fn solutions_follow_the_work_from_epoch_to_epoch() {
    let mut of_old_node = easy_work(3, 5);
    of_old_node.as_array_mut().unwrap().pop();
    for engine in crate::engines() {
        let node = giving(vec![easy_work(1, 0), easy_work(2, 1), of_old_node.clone()]);
        mine(&engine, &node, 3);
        let submissions = node.submissions.lock().unwrap();
        assert_eq!(submissions.len(), 3);
        for (submission, (mark, epoch)) in submissions.iter().zip([(1, 0), (2, 1), (3, 5)]) {
            assert_solves(submission, mark, epoch);
        }
    }
}

#[test]
fn work_that_is_replaced_is_dropped() {
    let mut works = [work(1, 0, Hash::default()), work(1, 0, Hash::default())].into_iter();
    let node = TestNode::start(move |method| match method {
        "eth_getWork" => Reply::Result(works.next().unwrap_or_else(|| easy_work(2, 0))),
        _ => Reply::Result(true.into()),
    });
    mine(&Engine::new(), &node, 1);
    assert_solves(&node.submissions.lock().unwrap()[0], 2, 0);
}

#[test]
fn each_failure_is_named_and_mining_goes_on() {
    let mut of_other_chain = easy_work(1, 0);
    of_other_chain[1] = plain::seed(1).to_string().into();
    let mut too_late = easy_work(1, 0);
    too_late[3] = "0xffffffffff".into();
    let cases = [
        (Reply::Http(200, r#"{"error": {"message": "no work yet"}}"#.into()), "error: no work yet"),
        (Reply::Http(503, "busy".into()), "HTTP status 503"),
        (Reply::Http(200, "<html>\x1b[2J".into()), "makes no sense: <html> [2J"),
        (Reply::Http(200, " ".repeat(100_000)), "no answer to eth_getWork"),
        (Reply::Result(json!(["0x12", 7])), "makes no sense"),
        (Reply::Result(of_other_chain), "is it on another chain?"),
        (Reply::Result(too_late), "beyond the limit"),
        (Reply::Silence, "timeout"),
        (Reply::HangUp, "no answer to eth_getWork"),
    ];
    std::thread::scope(|scope| {
        for (reply, cause) in cases {
            scope.spawn(move || {
                let mut first = Some(reply);
                let node = TestNode::start(move |method| match method {
                    "eth_getWork" => first.take().unwrap_or(Reply::Result(easy_work(1, 0))),
                    _ => Reply::Result(true.into()),
                });
                let reports = mine(&Engine::new(), &node, 1);
                assert!(troubles(&reports)[0].0.contains(cause), "{reports:?} lacks `{cause}`");
                assert_solves(&node.submissions.lock().unwrap()[0], 1, 0);
            });
        }
    });
}

#[test]
fn the_pause_doubles_while_the_node_fails() {
    let node = TestNode::start(|_| Reply::HangUp);
    let reports = mine_until(&Engine::new(), &node, |reports| reports.len() >= 3);
    let pauses = Vec::from_iter(troubles(&reports).iter().map(|trouble| trouble.1));
    assert_eq!(pauses[..3], [200, 400, 800]);
}

#[test]
fn a_solution_is_sent_again_if_unanswered_but_not_if_rejected() {
    let mut answers = [Reply::HangUp, Reply::Result(false.into())].into_iter();
    let node = TestNode::start(move |method| match method {
        "eth_getWork" => Reply::Result(easy_work(1, 0)),
        "eth_submitWork" => answers.next().unwrap_or(Reply::Result(true.into())),
        _ => Reply::HangUp,
    });
    mine(&Engine::new(), &node, 1);
    let submissions = node.submissions.lock().unwrap();
    assert_eq!(submissions[0], submissions[1]);
    assert_ne!(submissions[1], submissions[2]);
}

#[test]
fn a_file_that_was_built_wrongly_is_rebuilt_although_its_checksum_matches() {
    let epoch = tiny_epoch(0);
    for name in [epoch.dataset_file(), epoch.cache_file()] {
        let folder = tempfile::tempdir().unwrap();
        let (engine, path) =
            (Engine::new().with_folder(folder.path()), folder.path().join(name.unwrap()));
        engine.dataset(epoch).unwrap();
        let right = std::fs::read(&path).unwrap();
        let mut wrong = right.clone();
        wrong[8..].iter_mut().for_each(|byte| *byte ^= 1);
        std::fs::write(&path, &wrong).unwrap();
        let checksum = crc32fast::hash(&[&plain::seed(0).0, &wrong[8..]].concat());
        if xattr::set(&path, ATTRIBUTE, format!("1:{checksum:08x}").as_bytes()).is_err() {
            return skip("this file system has no extended attributes");
        }
        let node = giving(vec![easy_work(1, 0)]);
        let reports = mine(&engine, &node, 1);
        let wrong_ones =
            reports.iter().filter(|report| matches!(report, Report::Miscomputed { .. }));
        assert_eq!(wrong_ones.count(), 1);
        assert_solves(&node.submissions.lock().unwrap()[0], 1, 0);
        assert_eq!(std::fs::read(&path).unwrap(), right);
    }
}

#[test]
fn an_address_is_http_with_a_host_and_a_true_port() {
    for url in ["", "127.0.0.1:8545", "ws://127.0.0.1", "http://", "http://127.0.0.1:85450"] {
        assert!(Node::new(url).is_err(), "{url}");
    }
    for url in ["http://127.0.0.1", " http://me:secret@127.0.0.1:8545/rpc\n", "http://[::1]:8545"] {
        assert!(Node::new(url).is_ok(), "{url}");
    }
}
