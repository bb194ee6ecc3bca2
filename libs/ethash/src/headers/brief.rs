//! As much of a JSON value as a header needs. A whole one can take tens of times its text.

use super::fields::MAX_FIELD_BYTES;
use serde::de::{DeserializeSeed, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};
use std::fmt;

/// Enough for `sealFields`, and for a node's `error`.
const MAX_MEMBERS: usize = 8;
const MAX_TEXT: usize = "0x".len() + 2 * MAX_FIELD_BYTES;
const LEFT_OUT: &str = "…";

/// Keeps a scalar, or the first few scalars of an array or object.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Brief {
    Outer,
    Inner,
}

impl Brief {
    fn has_room(self, members: usize) -> bool {
        self == Brief::Outer && members < MAX_MEMBERS
    }

    fn kept(self, members: impl Into<Value>) -> Value {
        if self == Brief::Outer { members.into() } else { LEFT_OUT.into() }
    }
}

impl<'de> DeserializeSeed<'de> for Brief {
    type Value = Value;

    fn deserialize<D: serde::Deserializer<'de>>(self, parser: D) -> Result<Value, D::Error> {
        parser.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Brief {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_unit<E: Error>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Value, E> {
        if text.len() > MAX_TEXT {
            return Err(E::custom(super::fields::too_long()));
        }
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut array: A) -> Result<Value, A::Error> {
        let mut members = Vec::new();
        while self.has_room(members.len()) {
            let Some(member) = array.next_element_seed(Brief::Inner)? else {
                return Ok(members.into());
            };
            members.push(member);
        }
        IgnoredAny.visit_seq(array)?;
        Ok(self.kept(members))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let mut members = Map::new();
        while self.has_room(members.len()) {
            let Some(key) = map.next_key()? else { return Ok(members.into()) };
            members.insert(key, map.next_value_seed(Brief::Inner)?);
        }
        IgnoredAny.visit_map(map)?;
        Ok(self.kept(members))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn only_a_few_scalars_are_kept() {
        let brief = |value: Value| {
            let text = value.to_string();
            Brief::Outer.deserialize(&mut serde_json::Deserializer::from_str(&text)).unwrap()
        };
        let scalars = json!([null, true, -1, 2, 0.5, "six"]);
        assert_eq!(brief(scalars.clone()), scalars);
        assert_eq!(brief(vec![0; 1000].into()), Value::from(vec![0; 8]));
        assert_eq!(brief(json!({"a": [1], "b": {"c": 2}})), json!({"a": "…", "b": "…"}));
        let wide = Value::from_iter((0..1000).map(|key| (key.to_string(), 0)));
        assert_eq!(brief(wide).as_object().unwrap().len(), 8);
    }
}
