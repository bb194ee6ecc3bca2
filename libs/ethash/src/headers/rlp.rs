//! Headers and blocks in RLP, one after another.

use super::fields::{self, MAX_FIELDS};
use super::{Cause, Header, Sink};
use crate::Hash;
use std::io::{self, BufRead, Read};

/// The longest block. Ethereum's protocol allows 10 MiB.
const MAX_BYTES: u64 = 64 << 20;
const LONG_LIST: u8 = 0xf7;

pub(super) fn read(mut input: impl Read, sink: &mut Sink) -> Result<(), Cause> {
    let mut item = Vec::new();
    while next_item(&mut input, &mut item).map_err(|error| error.to_string())? {
        let list = Item::split_off(&mut &item[..])?;
        match list.members().next().transpose()? {
            Some(first) if first.is_list && list.is_block() => sink(first.header()?)?,
            Some(first) if first.is_list => {
                for member in list.members() {
                    let header = member.and_then(Item::header);
                    sink(
                        header
                            .map_err(|cause| format!("{cause}, in a list that is not a block"))?,
                    )?;
                }
            }
            _ => sink(list.header()?)?,
        }
    }
    Ok(())
}

/// Whether there was one. A header is always a list of more than 55 bytes.
fn next_item(input: &mut impl Read, item: &mut Vec<u8>) -> io::Result<bool> {
    let mut append = |item: &mut Vec<u8>, count: u64| -> io::Result<bool> {
        Ok(input.by_ref().take(count).read_to_end(item)? as u64 == count)
    };
    item.clear();
    if !append(item, 1)? {
        return Ok(false);
    }
    let Some(length_bytes @ 1..) = item[0].checked_sub(LONG_LIST) else {
        return Err(io::Error::other(format!(
            "no RLP header or block starts with {:#04x}",
            item[0]
        )));
    };
    let is_whole = append(item, length_bytes.into())?;
    let length = item[1..].iter().fold(0, |length, &byte| length << 8 | u64::from(byte));
    if length > MAX_BYTES {
        let limit = MAX_BYTES >> 20;
        return Err(io::Error::other(format!(
            "an RLP list of {length} bytes is beyond the limit of {limit} MiB"
        )));
    }
    match is_whole && append(item, length)? {
        true => Ok(true),
        false => Err(io::Error::other("it ends in the middle of an RLP list")),
    }
}

fn bad(error: alloy_rlp::Error) -> Cause {
    format!("bad RLP: {error}")
}

#[derive(Clone, Copy)]
struct Item<'a> {
    is_list: bool,
    payload: &'a [u8],
}

impl<'a> Item<'a> {
    fn split_off(bytes: &mut &'a [u8]) -> Result<Item<'a>, Cause> {
        let prefix = alloy_rlp::Header::decode(bytes).map_err(bad)?;
        let payload = bytes.split_off(..prefix.payload_length);
        let payload = payload.ok_or_else(|| bad(alloy_rlp::Error::InputTooShort))?;
        Ok(Item { is_list: prefix.list, payload })
    }

    /// One at a time, since each byte of a list may be a member. An error is the last.
    fn members(self) -> impl Iterator<Item = Result<Item<'a>, Cause>> {
        let mut rest = self.payload;
        std::iter::from_fn(move || {
            (!rest.is_empty()).then(|| Item::split_off(&mut rest).inspect_err(|_| rest = &[]))
        })
    }

    /// Whether transactions, uncles and perhaps more follow the first member.
    fn is_block(self) -> bool {
        self.members().nth(2).is_some()
            && self.members().skip(1).all(|part| part.is_ok_and(Item::is_part_of_body))
    }

    /// A body's entries are lists, or strings that hold a signature. Most of a header's fields are
    /// no longer than a hash, so not even a damaged header passes for one.
    fn is_part_of_body(self) -> bool {
        let is_entry = |entry: Item| entry.is_list || entry.payload.len() > size_of::<Hash>();
        self.is_list && self.members().all(|entry| entry.is_ok_and(is_entry))
    }

    fn header(self) -> Result<Header, Cause> {
        if !self.is_list {
            return Err(bad(alloy_rlp::Error::UnexpectedString));
        }
        let strings = self.members().take(MAX_FIELDS + 1).map(|member| match member? {
            Item { is_list: true, .. } => Err(bad(alloy_rlp::Error::UnexpectedList)),
            Item { payload, .. } => Ok(payload),
        });
        fields::header(&strings.collect::<Result<Vec<_>, _>>()?, None)
    }
}

/// The bytes that hex digits stand for, without white space and each `0x`.
pub(super) struct Hex<R> {
    text: io::Bytes<R>,
    line: u64,
}

impl<R: BufRead> Hex<R> {
    pub fn new(text: R) -> Hex<R> {
        Hex { text: text.bytes(), line: 1 }
    }

    fn character(&mut self) -> io::Result<Option<u8>> {
        loop {
            match self.text.next().transpose()? {
                Some(space) if space.is_ascii_whitespace() => {
                    self.line += u64::from(space == b'\n')
                }
                other => return Ok(other),
            }
        }
    }

    fn byte(&mut self) -> io::Result<Option<u8>> {
        while let Some(high) = self.character()? {
            let Some(low) = self.character()? else {
                return Err(io::Error::other("it has an odd number of hex digits"));
            };
            let (pair, mut byte) = ([high, low], [0]);
            if hex::decode_to_slice(pair, &mut byte).is_ok() {
                return Ok(Some(byte[0]));
            } else if !pair.eq_ignore_ascii_case(b"0x") {
                let (pair, line) = (pair.escape_ascii(), self.line);
                return Err(io::Error::other(format!("`{pair}` at line {line} is not hex")));
            }
        }
        Ok(None)
    }
}

impl<R: BufRead> Read for Hex<R> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        for (count, place) in bytes.iter_mut().enumerate() {
            match self.byte()? {
                Some(byte) => *place = byte,
                None => return Ok(count),
            }
        }
        Ok(bytes.len())
    }
}
