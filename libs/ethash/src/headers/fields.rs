//! The fields of a header, and the hashes that are made from them.

use super::{Cause, Header};
use crate::{Hash, U256};

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Bytes(usize),
    AnyBytes,
    Integer,
}

/// In the order in which they are hashed, by their names in JSON.
pub(super) const FIELDS: [(&str, Kind); 21] = [
    ("parentHash", Kind::Bytes(32)),
    ("sha3Uncles", Kind::Bytes(32)),
    ("miner", Kind::Bytes(20)),
    ("stateRoot", Kind::Bytes(32)),
    ("transactionsRoot", Kind::Bytes(32)),
    ("receiptsRoot", Kind::Bytes(32)),
    ("logsBloom", Kind::Bytes(256)),
    ("difficulty", Kind::Integer),
    ("number", Kind::Integer),
    ("gasLimit", Kind::Integer),
    ("gasUsed", Kind::Integer),
    ("timestamp", Kind::Integer),
    ("extraData", Kind::AnyBytes),
    ("mixHash", Kind::Bytes(32)),
    ("nonce", Kind::Bytes(8)),
    ("baseFeePerGas", Kind::Integer),
    // Only blocks without proof of work have these, and they count towards their hashes.
    ("withdrawalsRoot", Kind::Bytes(32)),
    ("blobGasUsed", Kind::Integer),
    ("excessBlobGas", Kind::Integer),
    ("parentBeaconBlockRoot", Kind::Bytes(32)),
    ("requestsHash", Kind::Bytes(32)),
];
pub(super) const PARENT_HASH: usize = 0;
const DIFFICULTY: usize = 7;
const NUMBER: usize = 8;
pub(super) const MIX_HASH: usize = 13;
pub(super) const NONCE: usize = 14;
pub(super) const REQUIRED: usize = 15;
/// Leaves room for the fields of forks to come.
pub(super) const MAX_FIELDS: usize = 64;
/// Mainnet allows 32 bytes of `extraData`, and private chains some kilobytes.
pub(super) const MAX_FIELD_BYTES: usize = 1 << 20;

pub(super) fn too_long() -> Cause {
    format!("a field is beyond the limit of {} MiB", MAX_FIELD_BYTES >> 20)
}

/// The header with these fields, whose integers are big-endian and have no leading zeros.
pub(super) fn header(fields: &[&[u8]], claimed_hash: Option<Hash>) -> Result<Header, Cause> {
    if fields.len() < REQUIRED {
        return Err(format!("a header has {} fields, and needs {REQUIRED}", fields.len()));
    }
    if fields.len() > MAX_FIELDS {
        return Err(format!("a header has more than the limit of {MAX_FIELDS} fields"));
    }
    if fields.iter().any(|bytes| bytes.len() > MAX_FIELD_BYTES) {
        return Err(too_long());
    }
    for (bytes, (name, kind)) in fields.iter().zip(FIELDS) {
        match kind {
            Kind::Bytes(length) if bytes.len() != length => {
                return Err(format!("`{name}` has {} bytes, not {length}", bytes.len()));
            }
            Kind::Integer if bytes.len() > 32 => return Err(format!("`{name}` is over 256 bits")),
            Kind::Integer if bytes.first() == Some(&0) => {
                return Err(format!("`{name}` starts with a zero byte, which RLP forbids"));
            }
            _ => {}
        }
    }
    let number = U256::from_be_bytes(widened(fields[NUMBER]));
    Ok(Header {
        number: number.try_into().map_err(|_| format!("block {number} is beyond the limit"))?,
        parent_hash: Hash(widened(fields[PARENT_HASH])),
        difficulty: U256::from_be_bytes(widened(fields[DIFFICULTY])),
        mix_hash: Hash(widened(fields[MIX_HASH])),
        nonce: u64::from_be_bytes(widened(fields[NONCE])),
        seal_hash: hash_of_list(&[&fields[..MIX_HASH], &fields[NONCE + 1..]].concat())?,
        hash: hash_of_list(fields)?,
        claimed_hash,
    })
}

fn widened<const N: usize>(bytes: &[u8]) -> [u8; N] {
    let mut wide = [0; N];
    wide[N - bytes.len()..].copy_from_slice(bytes);
    wide
}

fn hash_of_list(fields: &[&[u8]]) -> Result<Hash, Cause> {
    let mut list = Vec::with_capacity(1024);
    alloy_rlp::encode_list::<_, [u8]>(fields, &mut list);
    Hash::of(&list).map_err(|error| error.to_string())
}
