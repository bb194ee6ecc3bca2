//! Static libraries. The symbols of each object are known, so none has to be parsed.

use crate::cpu::System;

pub struct Member {
    /// A file name, with no `/`.
    pub name: String,
    pub object: Vec<u8>,
    /// What it defines, as C names it.
    pub symbols: Vec<String>,
}

const MAGIC: &[u8] = b"!<arch>\n";

/// An archive with its index, in the format that the system's linkers read.
pub fn write(members: &[Member], system: System) -> Vec<u8> {
    let entry = if system.is_apple() { bsd_entry } else { gnu_entry };
    let (mut body, mut symbols) = (Vec::new(), Vec::new());
    for member in members {
        symbols.extend(member.symbols.iter().map(|symbol| (symbol.as_str(), body.len())));
        body.extend(entry(&member.name, &member.object));
    }
    let index = if system.is_apple() { bsd_index } else { gnu_index };
    // The index's length does not depend on the offsets in it.
    let start = MAGIC.len() + index(&symbols, 0).len();
    [MAGIC, &index(&symbols, start), &body].concat()
}

fn entry(name: &str, contents: &[u8]) -> Vec<u8> {
    let header = format!("{name:16}{0:<12}{0:<6}{0:<6}{1:<8}{2:<10}`\n", 0, 644, contents.len());
    [header.as_bytes(), contents, &b"\n"[..contents.len() % 2]].concat()
}

/// A name only labels its member, so a long one is cut.
fn gnu_entry(name: &str, contents: &[u8]) -> Vec<u8> {
    let name: String = name.chars().filter(char::is_ascii).take(15).collect();
    entry(&format!("{name}/"), contents)
}

/// The name comes before the contents, which Apple's linker wants at a multiple of 8 bytes.
fn bsd_entry(name: &str, contents: &[u8]) -> Vec<u8> {
    let name_bytes = name.len().next_multiple_of(8) + 4;
    let mut data = name.as_bytes().to_vec();
    data.resize(name_bytes, 0);
    data.extend(contents);
    data.resize(name_bytes + contents.len().next_multiple_of(8), 0);
    entry(&format!("#1/{name_bytes}"), &data)
}

fn gnu_index(symbols: &[(&str, usize)], start: usize) -> Vec<u8> {
    let words = [symbols.len()].into_iter().chain(symbols.iter().map(|symbol| start + symbol.1));
    let names = symbols.iter().flat_map(|symbol| symbol.0.bytes().chain([0]));
    let words = words.flat_map(|word| (word as u32).to_be_bytes());
    entry("/", &words.chain(names).collect::<Vec<_>>())
}

fn bsd_index(symbols: &[(&str, usize)], start: usize) -> Vec<u8> {
    let (mut words, mut names) = (vec![8 * symbols.len()], Vec::new());
    for (symbol, offset) in symbols {
        words.extend([names.len(), start + offset]);
        names.extend(format!("_{symbol}\0").bytes());
    }
    names.resize(names.len().next_multiple_of(8), 0);
    words.push(names.len());
    let words = words.into_iter().flat_map(|word| (word as u32).to_le_bytes());
    bsd_entry("__.SYMDEF", &words.chain(names).collect::<Vec<_>>())
}
