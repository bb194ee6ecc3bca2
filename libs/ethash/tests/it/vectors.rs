//! The published vectors and real headers in `../shared/ethash`, beside the repository.

use crate::verify::faults;
use crate::{engines, plain, skip, tiny_epoch};
use oxyhalide_ethash::{Cache, Chain, Engine, Epoch, Error, Evaluation, Fault, Hash, Header};
use oxyhalide_ethash::{U256, Verifier, boundary, parse_nonce, read_headers};
use serde_json::Value;
use sha2::{Digest, Sha256};
use std::path::{Path, PathBuf};

struct Vectors(PathBuf);

impl Vectors {
    fn find() -> Option<Vectors> {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/ethash");
        if !folder.exists() {
            skip("there is no ../shared/ethash");
        }
        folder.exists().then_some(Vectors(folder))
    }

    fn bytes(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.0.join(name)).unwrap()
    }

    fn json(&self, name: &str) -> Value {
        serde_json::from_slice(&self.bytes(&format!("{name}.json"))).unwrap()
    }

    fn cases(&self, name: &str) -> Vec<Value> {
        let cases = self.json(name)["cases"].as_array().unwrap().clone();
        assert!(!cases.is_empty());
        cases
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn hash(value: &Value) -> Hash {
    text(value).parse().unwrap()
}

fn bytes(value: &Value) -> Vec<u8> {
    hex::decode(text(value).trim_start_matches("0x")).unwrap()
}

fn chain(case: &Value) -> Chain {
    let is_etchash = case["seed_rounds"].as_u64() > case["epoch"].as_u64();
    let unnamed = if is_etchash { Chain::Classic } else { Chain::Mainnet };
    case["chain"].as_str().map_or(unnamed, |name| name.parse().unwrap())
}

fn epoch(case: &Value) -> Epoch {
    let number = case["epoch"].as_u64().unwrap();
    let epoch = match case["block"].as_u64() {
        Some(block) => Epoch::of_block(chain(case), block).unwrap(),
        None => Epoch::new(chain(case), number).unwrap(),
    };
    assert_eq!(u64::from(epoch.number()), number);
    epoch
}

fn header(input: &[u8]) -> Header {
    let mut found = None;
    let keep = |header| {
        found = Some(header);
        Ok::<(), Error>(())
    };
    read_headers(input, keep).unwrap();
    found.unwrap()
}

#[track_caller]
fn assert_evaluates(cache: &Cache, seal_hash: Hash, nonce: u64, [mix_hash, result]: [&Value; 2]) {
    let expected = Evaluation { nonce, mix_hash: hash(mix_hash), result: hash(result) };
    assert_eq!(cache.hash(seal_hash, nonce).unwrap(), expected);
}

#[test]
fn sizes_seeds_boundaries_and_seal_hashes() {
    let Some(vectors) = Vectors::find() else { return };
    for case in vectors.cases("sizes") {
        assert_eq!(epoch(&case).cache_bytes(), case["cache_bytes"]);
        assert_eq!(epoch(&case).dataset_bytes(), case["dataset_bytes"]);
    }
    for case in ["seeds", "hashes", "headers"].iter().flat_map(|name| vectors.cases(name)) {
        assert_eq!(epoch(&case).seed().unwrap(), hash(&case["seed"]));
    }
    for case in vectors.cases("boundaries") {
        let difficulty = U256::from_str_hex(text(&case["difficulty"])).unwrap();
        assert_eq!(boundary(difficulty), hash(&case["boundary"]));
    }
    for case in vectors.cases("headers") {
        for input in [vectors.bytes(text(&case["file"])), bytes(&case["rlp"])] {
            let header = header(&input);
            let found = [header.hash, header.seal_hash, boundary(header.difficulty)];
            assert_eq!(found, ["block_hash", "seal_hash", "boundary"].map(|key| hash(&case[key])));
        }
    }
}

#[test]
fn the_toy_and_the_synthetic_headers() {
    let Some(vectors) = Vectors::find() else { return };
    let toy = vectors.json("toy");
    for engine in engines() {
        let cache = engine.cache(tiny_epoch(0)).unwrap();
        assert_eq!(cache.as_bytes(), bytes(&toy["cache"]));
        assert_evaluates(&cache, hash(&toy["seal_hash"]), 0, [&toy["mix_hash"], &toy["result"]]);
        let digest = Sha256::digest(engine.dataset(tiny_epoch(0)).unwrap().as_bytes());
        assert_eq!(digest[..], bytes(&toy["dataset_sha256"]));

        let cache = engine.cache(Epoch::new(Chain::Mainnet, 0).unwrap()).unwrap();
        for case in vectors.json("pow_tests").as_object().unwrap().values() {
            let Header { seal_hash, nonce, .. } = header(text(&case["header"]).as_bytes());
            assert_eq!(seal_hash, hash(&case["header_hash"]));
            assert_evaluates(&cache, seal_hash, nonce, [&case["mixHash"], &case["result"]]);
        }
    }
}

#[test]
fn slow_caches_pages_hashes_and_real_headers() {
    let Some(vectors) = Vectors::find() else { return };
    let names = ["caches", "dataset_pages", "dataset_ranges", "files", "hashes", "headers"];
    let named = |name| vectors.cases(name).into_iter().map(move |case| (name, case));
    let mut cases: Vec<_> = names.into_iter().flat_map(named).collect();
    cases.sort_by_key(|(_, case)| epoch(case).number());
    let (engines, groups) = (engines(), cases.chunk_by(|a, b| epoch(&a.1) == epoch(&b.1)));
    // Most of the time goes on caches, which take one thread each.
    let check_every_other = |first| {
        let own = groups.clone().skip(first).step_by(2);
        own.for_each(|group| check_epoch(&engines, &vectors, group));
    };
    std::thread::scope(|scope| {
        scope.spawn(|| check_every_other(0));
        check_every_other(1);
    });
}

/// The engines share a folder, so that the cache is built once.
fn check_epoch(engines: &[Engine], vectors: &Vectors, cases: &[(&str, Value)]) {
    let folder = tempfile::tempdir().unwrap();
    for engine in engines.iter().map(|engine| engine.clone().with_folder(folder.path())) {
        let cache = engine.cache(epoch(&cases[0].1)).unwrap();
        let file = folder.path().join(cache.epoch().cache_file().unwrap());
        for (name, case) in cases {
            match *name {
                "headers" => check_header(&engine, &cache, vectors, case),
                "files" => check_file(&file, case),
                _ => check_stage(&cache, name, case),
            }
        }
    }
}

fn check_stage(cache: &Cache, name: &str, case: &Value) {
    let number = |key: &str| case[key].as_u64().unwrap() as u32;
    let pages = |first, count| cache.dataset_items(2 * first, 2 * count as u16).unwrap().concat();
    match name {
        "caches" => assert_eq!(plain::keccak256(cache.as_bytes()), hash(&case["keccak256"])),
        "dataset_pages" => assert_eq!(pages(number("page"), 1), bytes(&case["data"])),
        "dataset_ranges" => {
            let digest = Sha256::digest(pages(number("first_page"), number("page_count")));
            assert_eq!(digest[..], bytes(&case["sha256"]));
        }
        _ => {
            let nonce = parse_nonce(text(&case["nonce"])).unwrap();
            let expected = [&case["mix_hash"], &case["result"]];
            assert_evaluates(cache, hash(&case["seal_hash"]), nonce, expected);
        }
    }
}

/// A dataset takes minutes to build, so only its size is compared.
fn check_file(cache_file: &Path, case: &Value) {
    if text(&case["name"]).starts_with("full") {
        return assert_eq!(8 + epoch(case).dataset_bytes(), case["bytes"]);
    }
    assert_eq!(Sha256::digest(std::fs::read(cache_file).unwrap())[..], bytes(&case["sha256"]));
}

fn check_header(engine: &Engine, cache: &Cache, vectors: &Vectors, case: &Value) {
    let input = vectors.bytes(text(&case["file"]));
    let Header { seal_hash, nonce, .. } = header(&input);
    assert_evaluates(cache, seal_hash, nonce, [&case["mix_hash"], &case["result"]]);
    let expected = (case["valid"] == false).then_some(Fault::Genesis);
    assert_eq!(faults(Verifier::new(engine, chain(case)), input).0, [expected]);
}
