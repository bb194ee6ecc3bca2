//! Hashes, nonces and boundaries, and their text.

use crate::error::excerpt;
use crate::{Error, Result, U256, kernels};
use std::fmt;
use std::str::FromStr;

/// 32 bytes, which compare as a big-endian number. Its text is `0x` and 64 hex digits.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Hash(pub [u8; 32]);

/// What Hashimoto makes of one nonce.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Evaluation {
    /// As a header has it, read as a big-endian number.
    pub nonce: u64,
    /// Goes into the header with the nonce.
    pub mix_hash: Hash,
    /// Is compared with the boundary.
    pub result: Hash,
}

impl Evaluation {
    pub(crate) fn from_words(nonce: u64, words: &[u32]) -> Evaluation {
        let [mix_hash, result] = [&words[..8], &words[8..]]
            .map(|half| Hash(bytemuck::pod_read_unaligned(bytemuck::cast_slice(half))));
        Evaluation { nonce, mix_hash, result }
    }
}

impl Hash {
    /// The Keccak-256 of `message`, which differs from its SHA3-256.
    pub fn of(message: &[u8]) -> Result<Hash> {
        Ok(Hash(kernels::keccak(message)?))
    }

    pub(crate) fn lanes(self) -> [u64; 4] {
        bytemuck::cast(self.0)
    }
}

impl fmt::Display for Hash {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "0x{}", hex::encode(self.0))
    }
}

impl fmt::Debug for Hash {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Takes 64 hex digits, with or without `0x`.
impl FromStr for Hash {
    type Err = Error;

    fn from_str(text: &str) -> Result<Hash> {
        let bytes = padded(text).filter(|_| digits(text).len() == 64);
        bytes.map(Hash).ok_or_else(|| not_hex(text, "a hash", "64"))
    }
}

/// The greatest result that meets a difficulty: 2^256 divided by it, or all ones for 0 and 1.
pub fn boundary(difficulty: U256) -> Hash {
    if difficulty <= 1 {
        return Hash([0xff; 32]);
    }
    // Negating subtracts the difficulty from 2^256, which itself does not fit.
    Hash((difficulty.wrapping_neg() / difficulty + 1).to_be_bytes())
}

/// Reads a number of up to 64 hex digits, with or without `0x`.
#[doc(hidden)]
pub fn parse_boundary(text: &str) -> Result<Hash> {
    padded(text).map(Hash).ok_or_else(|| not_hex(text, "a boundary", "1 to 64"))
}

/// Reads a number of up to 16 hex digits, with or without `0x`.
#[doc(hidden)]
pub fn parse_nonce(text: &str) -> Result<u64> {
    padded(text).map(u64::from_be_bytes).ok_or_else(|| not_hex(text, "a nonce", "1 to 16"))
}

pub(crate) fn without_prefix(text: &str) -> Option<&str> {
    text.strip_prefix("0x").or_else(|| text.strip_prefix("0X"))
}

pub(crate) fn digits(text: &str) -> &str {
    without_prefix(text.trim()).unwrap_or(text.trim())
}

/// A hex number as big-endian bytes, if it fits.
pub(crate) fn padded<const N: usize>(text: &str) -> Option<[u8; N]> {
    let (digits, mut bytes) = (digits(text), [0; N]);
    let decoded = hex::decode_to_slice(format!("{digits:0>0$}", 2 * N), &mut bytes);
    (decoded.is_ok() && !digits.is_empty()).then_some(bytes)
}

fn not_hex(text: &str, what: &str, count: &str) -> Error {
    Error::Input(format!("`{}` is not {what}; write {count} hex digits", excerpt(text)))
}
