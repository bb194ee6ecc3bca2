//! The identifiers in a generated module. Users' names get into it only through here, or quoted.

use super::Variant;
use crate::error::refuse;
use crate::{Argument, Result, Type};

/// Even `r#` cannot make names of these.
const RESERVED: [&str; 5] = ["_", "crate", "self", "Self", "super"];

pub(super) fn check(what: &str, name: &str) -> Result<()> {
    let is_plain = name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    let starts_well = name.starts_with(|first: char| !first.is_ascii_digit());
    if !is_plain || !starts_well || RESERVED.contains(&name) {
        refuse!(Argument, "{name:?} cannot name {what}";
            "use ASCII letters, digits and `_`, and start with a letter");
    }
    Ok(())
}

/// Enough of a hash to tell apart everything in one program.
pub(super) fn digest(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex()[..24].to_owned()
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Scalar,
    /// With its rank.
    Input(usize),
    Output(usize),
}

#[derive(PartialEq)]
pub(super) struct RustArgument {
    /// In lower case, so that it names no constant or variant. It may be a keyword.
    pub name: String,
    pub ty: Type,
    pub role: Role,
}

pub(super) fn arguments(variant: &Variant) -> Vec<RustArgument> {
    let mut arguments: Vec<RustArgument> = Vec::new();
    let mut add = |name: &str, ty, role| {
        let plain = |c: char| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '_' };
        let mut name: String = name.chars().map(plain).collect();
        if !name.starts_with(|first: char| first.is_ascii_lowercase()) || RESERVED.contains(&&*name)
        {
            name.insert_str(0, "arg_");
        }
        while arguments.iter().any(|earlier| earlier.name == name) {
            name += &format!("_{}", arguments.len());
        }
        arguments.push(RustArgument { name, ty, role });
    };
    for input in &variant.function.inputs {
        match input {
            Argument::Param(param) => add(param.name(), param.ty(), Role::Scalar),
            Argument::Image(image) => add(image.name(), image.ty(), Role::Input(image.rank())),
        }
    }
    for buffer in variant.exported.outputs.iter().flat_map(|func| func.output_buffers()) {
        add(buffer.name(), buffer.ty(), Role::Output(buffer.rank()));
    }
    arguments
}
