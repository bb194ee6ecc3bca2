//! Headers of the test chain, sealed by the plain code.

use crate::plain::{Tiny, keccak256};
use oxyhalide_ethash::{Hash, U256, boundary};
use serde_json::Value;

pub const NAMES: [&str; 16] = [
    "parentHash",
    "sha3Uncles",
    "miner",
    "stateRoot",
    "transactionsRoot",
    "receiptsRoot",
    "logsBloom",
    "difficulty",
    "number",
    "gasLimit",
    "gasUsed",
    "timestamp",
    "extraData",
    "mixHash",
    "nonce",
    "baseFeePerGas",
];
pub const DIFFICULTY: usize = 7;
pub const NUMBER: usize = 8;
pub const MIX_HASH: usize = 13;
pub const NONCE: usize = 14;
const INTEGERS: [usize; 6] = [7, 8, 9, 10, 11, 15];

/// The fields, as RLP holds them.
#[derive(Clone)]
pub struct Sealed(pub Vec<Vec<u8>>);

pub fn integer(value: u64) -> Vec<u8> {
    value.to_be_bytes().into_iter().skip_while(|&byte| byte == 0).collect()
}

/// The RLP list of members that are encoded already.
pub fn list(members: &[Vec<u8>]) -> Vec<u8> {
    let (payload, mut list) = (members.concat(), Vec::new());
    alloy_rlp::Header { list: true, payload_length: payload.len() }.encode(&mut list);
    [list, payload].concat()
}

fn encoded(fields: &[Vec<u8>]) -> Vec<u8> {
    list(&Vec::from_iter(fields.iter().map(|field| alloy_rlp::encode(&field[..]))))
}

impl Sealed {
    /// Its difficulty is 5. An even block has a base fee.
    pub fn new(number: u64, parent: Hash) -> Sealed {
        let mut fields = vec![parent.0.to_vec()];
        fields.extend([32, 20, 32, 32, 32, 256].map(|length| vec![0xab; length]));
        fields.extend([5, number, 5000, 0, 1_438_269_988].map(integer));
        fields.extend([b"extra".to_vec(), Vec::new(), Vec::new()]);
        fields.extend(number.is_multiple_of(2).then(|| integer(7)));
        let seal_hash = keccak256(&encoded(&[&fields[..MIX_HASH], &fields[NONCE + 1..]].concat()));
        let dataset = Tiny::new(number / 30_000);
        let mut tries = (0..).map(|nonce| dataset.hash(seal_hash, nonce));
        let seal = tries.find(|seal| seal.result <= boundary(U256::new(5))).unwrap();
        fields[MIX_HASH] = seal.mix_hash.0.to_vec();
        fields[NONCE] = seal.nonce.to_be_bytes().to_vec();
        Sealed(fields)
    }

    /// Each is the child of the one before.
    pub fn chain(first: u64, count: u64) -> Vec<Sealed> {
        let mut parent = Hash([1; 32]);
        let next = |number| {
            let header = Sealed::new(number, parent);
            parent = header.hash();
            header
        };
        (first..first + count).map(next).collect()
    }

    pub fn with(&self, field: usize, value: Vec<u8>) -> Sealed {
        let mut changed = self.clone();
        changed.0[field] = value;
        changed
    }

    pub fn rlp(&self) -> Vec<u8> {
        encoded(&self.0)
    }

    pub fn hash(&self) -> Hash {
        keccak256(&self.rlp())
    }

    pub fn json(&self) -> Value {
        let member = |(at, bytes): (usize, &Vec<u8>)| {
            let number = || bytes.iter().fold(0u128, |sum, &byte| sum << 8 | u128::from(byte));
            match INTEGERS.contains(&at) {
                true => (NAMES[at], format!("{:#x}", number())),
                false => (NAMES[at], format!("0x{}", hex::encode(bytes))),
            }
        };
        self.0.iter().enumerate().map(member).collect()
    }
}
