//! Headers in JSON. Each is handed on as it ends, so an array of any length takes no memory.

use super::brief::Brief;
use super::fields::{self, FIELDS, Kind, MIX_HASH, NONCE, PARENT_HASH, REQUIRED};
use super::{Cause, Header, Sink, rlp};
use crate::error::excerpt;
use crate::hash::{digits, padded, without_prefix};
use crate::node::refusal;
use serde::de::{DeserializeSeed, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use std::fmt;
use std::io::BufRead;

/// No header is this short.
const MAX_ID_DIGITS: usize = 64;

pub(super) fn read(text: impl BufRead, sink: &mut Sink) -> Result<(), Cause> {
    let mut parser = serde_json::Deserializer::from_reader(text);
    loop {
        Headers(sink).deserialize(&mut parser).map_err(|error| error.to_string())??;
        match parser.end() {
            Ok(()) => return Ok(()),
            Err(error) if error.is_io() => return Err(error.to_string()),
            Err(_) => {}
        }
    }
}

/// Why a value held no header, if it held none. That waits for the end of the answer around it,
/// whose `error` says more.
type Held = Result<(), Cause>;

fn in_place_of_header(what: &str) -> Held {
    Err(format!("{what} stands in place of a header"))
}

/// Any value that holds headers.
struct Headers<'a, 'b>(&'a mut Sink<'b>);

impl<'de> DeserializeSeed<'de> for Headers<'_, '_> {
    type Value = Held;

    fn deserialize<D: serde::Deserializer<'de>>(self, parser: D) -> Result<Held, D::Error> {
        parser.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Headers<'_, '_> {
    type Value = Held;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a header, a node's answer, or an array of them")
    }

    fn visit_unit<E: Error>(self) -> Result<Held, E> {
        Ok(in_place_of_header("null, a node's answer for a block that it lacks,"))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Held, E> {
        if digits(text).len() <= MAX_ID_DIGITS && padded::<32>(text).is_some() {
            let what = format!("`{}`, perhaps a subscription's id or a hash,", excerpt(text));
            return Ok(in_place_of_header(&what));
        }
        let mut held = in_place_of_header("an empty string");
        let sink = &mut |header| {
            held = Ok(());
            self.0(header)
        };
        rlp::read(rlp::Hex::new(text.as_bytes()), sink).map_err(E::custom)?;
        Ok(held)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut array: A) -> Result<Held, A::Error> {
        let mut held = in_place_of_header("an empty array");
        while let Some(element) = array.next_element_seed(Headers(self.0))? {
            element.map_err(A::Error::custom)?;
            held = Ok(());
        }
        Ok(held)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Held, A::Error> {
        let object = Object::read(map, self.0)?;
        if !object.is_answer || object.fields[PARENT_HASH].is_some() {
            object.header().and_then(self.0).map_err(A::Error::custom)?;
        }
        Ok(Ok(()))
    }
}

/// Tells whether they are a notification's, which hold a `result`, or a saved request's.
struct Params<'a, 'b>(&'a mut Sink<'b>);

impl<'de> DeserializeSeed<'de> for Params<'_, '_> {
    type Value = bool;

    fn deserialize<D: serde::Deserializer<'de>>(self, parser: D) -> Result<bool, D::Error> {
        parser.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Params<'_, '_> {
    type Value = bool;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object or array of `params`")
    }

    fn visit_unit<E: Error>(self) -> Result<bool, E> {
        Ok(false)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, array: A) -> Result<bool, A::Error> {
        IgnoredAny.visit_seq(array).map(|_| false)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<bool, A::Error> {
        Ok(Object::read(map, self.0)?.is_answer)
    }
}

#[derive(Default)]
struct Object {
    fields: [Option<Value>; FIELDS.len()],
    hash: Option<Value>,
    /// The mix hash and the nonce in RLP, as older clients gave them.
    seal_fields: Option<Value>,
    is_answer: bool,
}

impl Object {
    /// The headers of any `result` go to `sink` at once.
    fn read<'de, A: MapAccess<'de>>(mut map: A, sink: &mut Sink) -> Result<Object, A::Error> {
        let (mut object, mut held) = (Object::default(), Ok(()));
        while let Some(key) = map.next_key::<String>()? {
            if key == "result" {
                held = held.and(map.next_value_seed(Headers(sink))?);
                object.is_answer = true;
            } else if key == "params" {
                object.is_answer |= map.next_value_seed(Params(sink))?;
            } else if key == "error" {
                let error = map.next_value_seed(Brief::Outer)?;
                if !error.is_null() {
                    return Err(A::Error::custom(refusal(&error)));
                }
            } else if let Some(place) = object.place(&key) {
                if place.replace(map.next_value_seed(Brief::Outer)?).is_some() {
                    return Err(A::Error::custom(format!("a header has `{key}` twice")));
                }
            } else {
                map.next_value::<IgnoredAny>()?;
            }
        }
        held.map(|()| object).map_err(A::Error::custom)
    }

    fn place(&mut self, key: &str) -> Option<&mut Option<Value>> {
        match key {
            "hash" => Some(&mut self.hash),
            "sealFields" => Some(&mut self.seal_fields),
            _ => FIELDS.iter().position(|field| field.0 == key).map(|at| &mut self.fields[at]),
        }
    }

    fn header(&self) -> Result<Header, Cause> {
        if self.fields[NONCE] == Some(Value::Null) && self.sealed(NONCE).is_none() {
            return Err("`nonce` is null, as in a pending block, which has no seal yet".to_owned());
        }
        let given = |at: usize| self.fields[at].as_ref().filter(|value| !value.is_null());
        let count =
            (REQUIRED..FIELDS.len()).rfind(|&at| given(at).is_some()).map_or(REQUIRED, |at| at + 1);
        let field = |at: usize| match given(at) {
            Some(value) => bytes(value, at).ok_or_else(|| misread(FIELDS[at].0, value)),
            None => self.sealed(at).ok_or_else(|| format!("a header has no `{}`", FIELDS[at].0)),
        };
        let fields = (0..count).map(field).collect::<Result<Vec<_>, _>>()?;
        let hash = self.hash.as_ref().filter(|hash| !hash.is_null()).map(|hash| {
            let hash = hash.as_str().ok_or_else(|| misread("hash", hash))?;
            hash.parse().map_err(|error| format!("in `hash`, {error}"))
        });
        fields::header(&fields.iter().map(Vec::as_slice).collect::<Vec<_>>(), hash.transpose()?)
    }

    fn sealed(&self, at: usize) -> Option<Vec<u8>> {
        let text =
            self.seal_fields.as_ref()?.get(at.checked_sub(MIX_HASH).filter(|_| at <= NONCE)?)?;
        let encoded = hex::decode(digits(text.as_str()?)).ok()?;
        alloy_rlp::Header::decode_bytes(&mut &encoded[..], false).ok().map(<[u8]>::to_vec)
    }
}

/// A field as RLP holds it. Without `0x`, the digits of an integer could be decimal or hex.
fn bytes(value: &Value, at: usize) -> Option<Vec<u8>> {
    let shortest = |bytes: &[u8]| bytes.iter().copied().skip_while(|&byte| byte == 0).collect();
    match (value, FIELDS[at].1) {
        (Value::Number(number), Kind::Integer) => Some(shortest(&number.as_u64()?.to_be_bytes())),
        (Value::String(text), Kind::Integer) => {
            without_prefix(text.trim()).and(padded::<32>(text)).map(|bytes| shortest(&bytes))
        }
        // Some clients print the nonce as a number, without its leading zeros.
        (Value::String(text), _) if at == NONCE => padded::<8>(text).map(Vec::from),
        (Value::String(text), _) => hex::decode(digits(text)).ok(),
        _ => None,
    }
}

fn misread(name: &str, value: &Value) -> Cause {
    let wanted = match FIELDS.iter().find(|field| field.0 == name) {
        Some((_, Kind::Integer)) => "\"0x\" and 1 to 64 hex digits",
        _ => "\"0x\" and two hex digits for each byte",
    };
    format!("`{name}` should be {wanted}, but is {}", excerpt(&value.to_string()))
}
