//! Gathers functions into modules, with the declarations and metadata that they name.

use super::writer::Function;
use oxyhalide_ir::BufId;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

/// Less text than this compiles in about the time that it takes to set up a module.
const MODULE_BYTES: usize = 12 << 10;

/// The metadata that tells LLVM that no other buffer overlaps this one.
pub(super) fn alias_tag(buf: BufId) -> u32 {
    2 * buf.0 + 2
}

pub(super) fn pack(functions: impl Iterator<Item = Function>) -> Vec<String> {
    let (cold, hot): (Vec<_>, Vec<_>) = functions.partition(|function| !function.is_hot);
    let (mut modules, mut start, mut bytes) = (vec![module(&cold)], 0, 0);
    for (i, function) in hot.iter().enumerate() {
        bytes += function.text.len();
        if bytes >= MODULE_BYTES || i + 1 == hot.len() {
            modules.push(module(&hot[start..=i]));
            (start, bytes) = (i + 1, 0);
        }
    }
    modules
}

pub(super) fn module(functions: &[Function]) -> String {
    let mut text: String = functions.iter().map(|function| &*function.text).collect();
    let mut callees: BTreeMap<_, _> = functions.iter().flat_map(|f| &f.callees).collect();
    for function in functions {
        callees.remove(&function.name);
    }
    for declaration in callees.values() {
        _ = writeln!(text, "{declaration}");
    }
    text.push_str("!0 = !{!\"buffers\"}\n");
    for &buf in functions.iter().flat_map(|f| &f.buffers).collect::<BTreeSet<_>>() {
        let (tag, kind) = (alias_tag(buf), alias_tag(buf) - 1);
        _ = writeln!(text, "!{kind} = !{{!\"buffer{}\", !0}}", buf.0);
        _ = writeln!(text, "!{tag} = !{{!{kind}, !{kind}, i64 0}}");
    }
    text
}
