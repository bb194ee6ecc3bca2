//! Each kernel against the plain code, at counts on both sides of every vector and group.

use crate::plain::{self, Tiny};
use crate::{engines, tiny_epoch};
use oxyhalide_ethash::{Chain, Epoch, Error, Evaluation, Hash, Result, U256, boundary};

const SEAL_HASH: Hash = Hash(*b"thirty-two bytes for a seal hash");
const COUNTS: [u16; 9] = [0, 1, 2, 7, 9, 17, 64, 129, 300];

#[test]
fn keccak_pads_a_message_of_any_length() {
    let message: Vec<u8> = (0..420u32).map(|i| (i * 151) as u8).collect();
    for part in (0..message.len()).map(|length| &message[..length]) {
        assert_eq!(Hash::of(part).unwrap(), plain::keccak256(part));
    }
}

#[test]
fn caches_and_datasets_are_the_plain_ones() {
    for engine in engines() {
        for epoch in [0, 1, 77] {
            let cache = plain::cache(plain::seed(epoch), 16);
            let ours = engine.cache(tiny_epoch(epoch)).unwrap();
            assert_eq!(ours.as_bytes(), bytemuck::cast_slice::<_, u8>(&cache));
            let dataset = engine.dataset(tiny_epoch(epoch)).unwrap();
            assert_eq!(dataset.as_bytes(), bytemuck::cast_slice::<_, u8>(&Tiny::new(epoch).0));
            for count in COUNTS {
                let first = u32::MAX - u32::from(count);
                let items = (first..u32::MAX).map(|i| bytemuck::cast(plain::item(&cache, i)));
                assert_eq!(
                    ours.dataset_items(first, count).unwrap(),
                    Vec::<[u8; 64]>::from_iter(items)
                );
            }
        }
    }
}

#[test]
fn the_indices_of_items_do_not_wrap() {
    let cache = oxyhalide_ethash::Engine::new().cache(tiny_epoch(0)).unwrap();
    assert_eq!(cache.dataset_items(u32::MAX, 1).unwrap().len(), 1);
    assert!(matches!(cache.dataset_items(u32::MAX, 2), Err(Error::Limit(_))));
}

#[test]
fn light_and_full_hashes_agree_as_the_nonce_wraps() {
    let (tiny, first) = (Tiny::new(0), u64::MAX - 5);
    for engine in engines() {
        let cache = engine.cache(tiny_epoch(0)).unwrap();
        let dataset = engine.dataset(tiny_epoch(0)).unwrap();
        for count in COUNTS.map(u64::from) {
            let expected: Vec<_> =
                (0..count).map(|i| tiny.hash(SEAL_HASH, first.wrapping_add(i))).collect();
            assert_eq!(all(cache.hashes(SEAL_HASH, first, count)), expected);
            assert_eq!(all(dataset.search(SEAL_HASH, Hash([0xff; 32]), first, count)), expected);
        }
    }
}

#[test]
fn a_search_compares_all_256_bits_and_takes_equality() {
    let tiny = Tiny::new(0);
    let expected: Vec<_> = (0..200).map(|nonce| tiny.hash(SEAL_HASH, nonce)).collect();
    let middle = U256::from_be_bytes(expected[3].result.0);
    for engine in engines() {
        let dataset = engine.dataset(tiny_epoch(0)).unwrap();
        for limit in [middle, middle - 1, U256::ZERO].map(|limit| Hash(limit.to_be_bytes())) {
            let wanted = expected.iter().copied().filter(|each| each.result <= limit);
            assert_eq!(all(dataset.search(SEAL_HASH, limit, 0, 200)), Vec::from_iter(wanted));
        }
    }
}

#[test]
fn an_easy_boundary_loses_nothing_between_batches() {
    let (tiny, count) = (Tiny::new(0), 300_001);
    for engine in engines() {
        let dataset = engine.dataset(tiny_epoch(0)).unwrap();
        let found = all(dataset.search(SEAL_HASH, boundary(U256::ONE), 9, count));
        assert!(found.iter().map(|solution| solution.nonce).eq(9..9 + count));
        for solution in found.iter().step_by(4093) {
            assert_eq!(*solution, tiny.hash(SEAL_HASH, solution.nonce));
        }
    }
}

#[test]
fn a_real_epoch_gives_the_plain_hashes() {
    let epoch = Epoch::new(Chain::Mainnet, 0).unwrap();
    let items = plain::cache(Hash::default(), 262_139);
    let expected = [0, 1, 2].map(|nonce| {
        plain::hashimoto((SEAL_HASH, nonce), 8_388_593, |index| plain::item(&items, index))
    });
    for engine in engines() {
        let cache = engine.cache(epoch).unwrap();
        assert!(cache.as_bytes() == bytemuck::cast_slice::<_, u8>(&items));
        assert_eq!(all(cache.hashes(SEAL_HASH, 0, 3)), expected);
    }
}

#[test]
fn etchash_keeps_one_seed_for_both_halves_of_an_epoch() {
    for (chain, block, number, rounds) in [
        (Chain::Classic, 11_699_999, 389, 389),
        (Chain::Classic, 11_700_000, 195, 390),
        (Chain::Classic, 11_759_999, 195, 390),
        (Chain::Classic, 11_760_000, 196, 392),
        (Chain::Mordor, 2_519_999, 83, 83),
        (Chain::Mordor, 2_550_000, 42, 84),
        (Chain::Mainnet, 11_730_000, 391, 391),
    ] {
        let (epoch, seed) = (Epoch::of_block(chain, block).unwrap(), plain::seed(rounds));
        assert_eq!((epoch.number(), epoch.seed().unwrap()), (number, seed));
        assert_eq!(Epoch::of_seed(chain, seed).unwrap(), Some(epoch));
    }
    assert_eq!(Epoch::of_seed(Chain::Classic, plain::seed(391)).unwrap(), None);
    let epoch = Epoch::new(Chain::Classic, 191).unwrap();
    assert_eq!(epoch.dataset_file().unwrap(), "full-R23-191-d3d0aa11197dcdcf");
}

#[test]
fn the_limit_is_the_last_block_of_epoch_32639() {
    for (chain, last) in [(Chain::Mainnet, 979_199_999), (Chain::Classic, 1_958_399_999)] {
        assert_eq!(Epoch::of_block(chain, last).unwrap().number(), Epoch::MAX);
        for refused in [Epoch::of_block(chain, last + 1), Epoch::new(chain, 1 << 32)] {
            assert!(matches!(refused, Err(Error::Limit(_))));
        }
    }
}

#[test]
fn a_program_that_uses_the_library_holds_no_compiler() {
    let program = std::fs::read(std::env::current_exe().unwrap()).unwrap();
    let program = String::from_utf8_lossy(&program);
    // Backwards, or this test would put them there itself.
    let has = |text: &str| program.contains(&String::from_iter(text.chars().rev()));
    assert!(has("LEVEL_XAM_YXO") && !has("noisreVteGMVLL") && !has("rewol_edilahyxo"));
}

fn all(evaluations: impl Iterator<Item = Result<Evaluation>>) -> Vec<Evaluation> {
    evaluations.map(Result::unwrap).collect()
}
