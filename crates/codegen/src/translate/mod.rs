//! Translates a small part of C into LLVM IR, in one pass.
//!
//! The support code of a C library (its runtime, call driver and tables) is written once, in C.
//! Portable C includes it as it is, and for every other target it comes through here, so that
//! making a library takes no C compiler. The source is always our own: what this does not know
//! is a bug, and panics.
//!
//! It knows integers, pointers, arrays, structures (never by value), anonymous enumerations,
//! `typedef`, `if`, `for` and `while`. Floats are only moved and converted. Only globals have
//! initialisers in braces. Locals live in memory, for LLVM to tidy.

mod declarations;
mod expr;
mod stmt;
mod tokens;
mod types;

use crate::cpu::{Cpu, Family, System};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use tokens::Token;
use types::Ty;

/// One module. Besides the macros by which C compilers name the target, it defines
/// `OXY_TRANSLATED`. The word `__weak` marks a function that the linker keeps one copy of.
pub fn c_to_llvm(source: &str, cpu: &Cpu) -> String {
    let system: &[&str] = match cpu.system {
        System::Linux => &["__unix__", "__linux__"],
        System::Android => &["__unix__", "__linux__", "__ANDROID__"],
        System::Osx | System::Ios => &["__APPLE__"],
        System::Windows => &["_WIN32"],
        System::Wasm => &["__wasm__"],
    };
    let family: &[&str] = match (cpu.isa.family(), cpu.pointer_bits) {
        (Family::X86, 64) => &["__x86_64__"],
        (Family::X86, _) => &["__i386__"],
        (Family::RiscV, _) => &["__riscv"],
        _ => &[],
    };
    let mut tokens = tokens::read(source, &[system, family, &["OXY_TRANSLATED"]].concat());
    tokens.reverse();
    let mut translator = Translator {
        cpu,
        tokens,
        typedefs: types::built_in(cpu.pointer_bits),
        structs: FxHashMap::default(),
        scopes: vec![FxHashMap::default()],
        undefined: BTreeMap::new(),
        module: String::new(),
        function: stmt::Function::default(),
        serial: 0,
    };
    while !translator.tokens.is_empty() {
        translator.global();
    }
    translator.module + &translator.undefined.into_values().collect::<String>()
}

/// An operand of LLVM's, or the address of a place that holds one.
#[derive(Clone)]
struct Value {
    text: String,
    ty: Ty,
    is_place: bool,
}

impl Value {
    fn of(text: impl ToString, ty: Ty) -> Value {
        Value { text: text.to_string(), ty, is_place: false }
    }

    fn at(address: String, ty: Ty) -> Value {
        Value { text: address, ty, is_place: true }
    }
}

impl std::fmt::Display for Value {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.ty, self.text)
    }
}

struct Translator<'a> {
    cpu: &'a Cpu,
    /// Those not yet read, the next one last.
    tokens: Vec<Token>,
    typedefs: FxHashMap<String, Ty>,
    structs: FxHashMap<String, Vec<(String, Ty)>>,
    scopes: Vec<FxHashMap<String, Value>>,
    /// The declarations of the functions that have no body so far.
    undefined: BTreeMap<String, String>,
    module: String,
    function: stmt::Function,
    serial: u32,
}

impl Translator<'_> {
    fn fail(&self, problem: &str) -> ! {
        let next: Vec<_> = self.tokens.iter().rev().take(8).collect();
        panic!("bad support code: {problem}, before {next:?}")
    }

    /// The word or mark that is this many tokens ahead.
    fn peek(&self, ahead: usize) -> &str {
        match self.tokens.iter().nth_back(ahead) {
            Some(Token::Word(word)) => word,
            Some(Token::Mark(mark)) => mark,
            _ => "",
        }
    }

    fn take(&mut self, text: &str) -> bool {
        self.peek(0) == text && self.tokens.pop().is_some()
    }

    fn expect(&mut self, text: &str) {
        if !self.take(text) {
            self.fail(&format!("`{text}` is missing"));
        }
    }

    fn word(&mut self) -> Option<String> {
        match self.tokens.pop_if(|token| matches!(token, Token::Word(_))) {
            Some(Token::Word(word)) => Some(word),
            _ => None,
        }
    }

    /// Items with commas between them, up to and with `end`.
    fn list<T>(&mut self, end: &str, mut item: impl FnMut(&mut Self, usize) -> T) -> Vec<T> {
        let mut items = Vec::new();
        while !self.take(end) {
            items.push(item(self, items.len()));
            if self.peek(0) != end {
                self.expect(",");
            }
        }
        items
    }

    fn fresh(&mut self, prefix: &str) -> String {
        self.serial += 1;
        format!("{prefix}{}", self.serial)
    }

    fn bind(&mut self, name: String, value: Value) {
        self.scopes.last_mut().expect("the file's scope stays").insert(name, value);
    }
}
