//! Block headers, in the forms that people have them.

mod brief;
mod fields;
mod json;
mod rlp;

use crate::{Error, Hash, U256};
use std::cell::Cell;
use std::io::{self, BufRead, BufReader, Read};

/// What is needed of a block header to check its seal.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Header {
    /// The block's height.
    pub number: u64,
    /// The hash of the block before.
    pub parent_hash: Hash,
    /// How many nonces a seal takes, on average.
    pub difficulty: U256,
    /// Half of the seal.
    pub mix_hash: Hash,
    /// The other half.
    pub nonce: u64,
    /// The hash of every field but those two.
    pub seal_hash: Hash,
    /// The hash of every field.
    pub hash: Hash,
    /// The `hash` that came with the header, if one did.
    pub claimed_hash: Option<Hash>,
}

/// The most bytes from the end of one header, or its block, to the end of the next.
const MAX_GAP: usize = 128 << 20;

/// What stopped the reading.
type Cause = String;
type Sink<'a> = dyn FnMut(Header) -> Result<(), Cause> + 'a;

/// Calls `each` with every header in `input`, as it is read, until either fails.
///
/// The input is JSON or RLP, and may be gzipped. JSON is any number of headers, answers or
/// notifications from a node, RLP strings, or arrays of those. RLP is any number of headers, lists
/// of them, or blocks, in binary or in hex. An input, array or answer without a header is an error.
pub fn read_headers<E: From<Error>>(
    mut input: impl Read,
    mut each: impl FnMut(Header) -> Result<(), E>,
) -> Result<(), E> {
    let (mut count, mut failure) = (0u64, None);
    let outcome = read(&mut input, &mut |header| {
        count += 1;
        failure = each(header).err();
        if failure.is_none() { Ok(()) } else { Err(Cause::new()) }
    });
    let message = match (failure, outcome) {
        (Some(failure), _) => return Err(failure),
        (None, Err(cause)) if count == 0 => cause,
        (None, Err(cause)) => format!("after header {count}: {cause}"),
        (None, Ok(())) if count == 0 => "it holds no headers".to_owned(),
        (None, Ok(())) => return Ok(()),
    };
    Err(Error::Input(message).into())
}

fn read(input: &mut dyn Read, sink: &mut Sink) -> Result<(), Cause> {
    const GZIP: u8 = 0x1f;
    let mut input = BufReader::new(input);
    let unpacked: Box<dyn Read> = match peek(&mut input)? {
        Some(GZIP) => Box::new(flate2::bufread::MultiGzDecoder::new(input)),
        _ => Box::new(input),
    };
    // No RLP header starts like a byte-order mark, so binary passes through as it is.
    let mut decoder = encoding_rs_io::DecodeReaderBytesBuilder::new();
    let decoded = decoder.utf8_passthru(true).strip_bom(true).build(unpacked);
    let since_header = Cell::new(0);
    let mut input = BufReader::new(Bounded { input: decoded, since_header: &since_header });
    let sink = &mut |header| {
        since_header.set(0);
        sink(header)
    };
    let mut blank_lines = 0;
    while let Some(space) = peek(&mut input)?.filter(u8::is_ascii_whitespace) {
        blank_lines += u64::from(space == b'\n');
        input.consume(1);
    }
    let first = peek(&mut input)?;
    // Messages count lines from the start of the file.
    let text = |input| BufReader::new(io::repeat(b'\n').take(blank_lines).chain(input));
    match first {
        None => Ok(()),
        Some(b'{' | b'[' | b'"' | b'n') => json::read(text(input), sink),
        Some(b'0' | b'f' | b'F') => rlp::read(rlp::Hex::new(text(input)), sink),
        Some(0xf8..) => rlp::read(input, sink),
        Some(byte) => Err(format!(
            "it starts with `{}`, like neither JSON nor an RLP header or block",
            byte.escape_ascii()
        )),
    }
}

/// Fails once too much has gone by without a header, since a parser may be holding all of it.
struct Bounded<'a, R> {
    input: R,
    since_header: &'a Cell<usize>,
}

impl<R: Read> Read for Bounded<'_, R> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        if self.since_header.get() > MAX_GAP {
            let limit = MAX_GAP >> 20;
            return Err(io::Error::other(format!(
                "no header ends within the limit of {limit} MiB"
            )));
        }
        let count = self.input.read(bytes)?;
        self.since_header.set(self.since_header.get() + count);
        Ok(count)
    }
}

fn peek(input: &mut impl BufRead) -> Result<Option<u8>, Cause> {
    Ok(input.fill_buf().map_err(|error| error.to_string())?.first().copied())
}
