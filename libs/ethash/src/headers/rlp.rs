//! Headers and blocks in RLP, one after another.

use super::{Cause, Sink, fields};
use alloy_rlp::PayloadView;
use std::io::{self, BufRead, Read};

/// The longest block. Ethereum's protocol allows 10 MiB.
const MAX_BYTES: u64 = 64 << 20;
const LONG_LIST: u8 = 0xf7;

pub(super) fn read(mut input: impl Read, sink: &mut Sink) -> Result<(), Cause> {
    let mut item = Vec::new();
    while next_item(&mut input, &mut item).map_err(|error| error.to_string())? {
        let members = list(&item)?;
        let headers = match members[..] {
            [_, second, ..] if is_header(second) => &members[..],
            // A block, whose body is not needed.
            [first, ..] if first[0] > LONG_LIST => &members[..1],
            _ => &[&item[..]],
        };
        headers.iter().try_for_each(|encoded| sink(header(&list(encoded)?)?))?;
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

fn list(mut item: &[u8]) -> Result<Vec<&[u8]>, Cause> {
    match alloy_rlp::Header::decode_raw(&mut item).map_err(bad)? {
        PayloadView::List(members) => Ok(members),
        PayloadView::String(_) => Err(bad(alloy_rlp::Error::UnexpectedString)),
    }
}

/// Unlike a list of transactions, a header starts with two hashes and an address.
fn is_header(item: &[u8]) -> bool {
    list(item).is_ok_and(|members| members.iter().take(3).map(|m| m.len()).eq([33, 33, 21]))
}

fn header(members: &[&[u8]]) -> Result<super::Header, Cause> {
    let strings =
        members.iter().map(|&(mut member)| alloy_rlp::Header::decode_bytes(&mut member, false));
    fields::header(&strings.collect::<Result<Vec<_>, _>>().map_err(bad)?, None)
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
