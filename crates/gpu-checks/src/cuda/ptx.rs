//! Reads PTX as LLVM writes it.

use super::arithmetic::{self, Operation, Type};
use super::memory::Space;
use std::collections::HashMap;

/// The first registers, in this order.
pub const SPECIAL: [&str; 7] =
    ["%tid.x", "%ctaid.x", "%ctaid.y", "%ctaid.z", "%nctaid.x", "%nctaid.y", "%nctaid.z"];

/// The index of a register. Each constant has one too.
pub type Register = usize;

pub struct Address {
    pub space: Space,
    pub base: Register,
    pub offset: u64,
}

pub enum Action {
    Compute(Operation, Register, [Register; 4]),
    /// Joins equal parts into a value of this many bits, the lowest first.
    Pack(u32, Register, Vec<Register>),
    Unpack(u32, Vec<Register>, Register),
    Load(Type, Vec<Register>, Address),
    Store(Type, Address, Vec<Register>),
    /// The operation takes the old value and the two operands.
    Atomic(Type, Operation, Register, Address, [Register; 2]),
    Jump(String),
    Barrier,
    /// The result, the value, the lane, the segments and the members.
    Shuffle([Register; 5]),
    Return,
}

pub struct Instruction {
    /// It runs only if this register has this truth.
    pub guard: Option<(Register, bool)>,
    pub action: Action,
}

#[derive(Default)]
pub struct Kernel {
    pub name: String,
    pub parameters: usize,
    pub max_threads: u32,
    pub local_bytes: usize,
    pub code: Vec<Instruction>,
    pub labels: HashMap<String, usize>,
    /// What each register starts with.
    pub registers: Vec<u64>,
    names: HashMap<String, Register>,
}

/// The kernels, or the first statement that is not understood.
pub fn parse(text: &str) -> Result<Vec<Kernel>, String> {
    text.split(".visible .entry ").skip(1).map(kernel).collect()
}

fn kernel(text: &str) -> Result<Kernel, String> {
    let lines: Vec<&str> = text.lines().filter_map(|line| line.split("//").next()).collect();
    let text = lines.join("\n");
    let (head, body) = text.split_once('{').ok_or(&text)?;
    let number = |text: &str| text.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok();
    let mut kernel = Kernel {
        name: head.split('(').next().unwrap_or_default().to_owned(),
        parameters: head.matches(".param ").count(),
        max_threads: head.split(".maxntid ").nth(1).and_then(number).unwrap_or(super::MAX_THREADS),
        ..Kernel::default()
    };
    SPECIAL.iter().for_each(|name| _ = kernel.register(name));
    for statement in body.split_inclusive([';', ':']) {
        let statement =
            statement.trim_start_matches(|c: char| c.is_whitespace() || "{}".contains(c));
        if let Some(label) = statement.strip_suffix(':') {
            kernel.labels.insert(label.to_owned(), kernel.code.len());
        } else if statement.starts_with(".local") {
            kernel.local_bytes =
                statement.split('[').nth(1).and_then(number).ok_or(statement)? as usize;
        } else if !statement.is_empty()
            && ![".reg", ".pragma", "membar", "fence"]
                .iter()
                .any(|word| statement.starts_with(word))
        {
            let instruction =
                kernel.instruction(statement.trim_end_matches(';')).ok_or(statement)?;
            kernel.code.push(instruction);
        }
    }
    Ok(kernel)
}

/// Splits at the commas that are outside braces.
fn operands(text: &str) -> Vec<&str> {
    let mut is_inside = false;
    let ends = |c| {
        is_inside ^= "{}".contains(c);
        c == ',' && !is_inside
    };
    text.split(ends).map(str::trim).collect()
}

fn constant(text: &str) -> Option<u64> {
    if let Some((_, index)) = text.rsplit_once("_param_") {
        return Some(8 * index.parse::<u64>().ok()?);
    }
    match text.trim_end_matches('U').split_at_checked(2) {
        _ if text == "oxy_shared" || text.starts_with("__local_depot") => Some(0),
        Some(("0x" | "0f" | "0d", digits)) => u64::from_str_radix(digits, 16).ok(),
        _ => Some(text.parse::<i128>().ok()? as u64),
    }
}

impl Kernel {
    fn register(&mut self, name: &str) -> Register {
        *self.names.entry(name.to_owned()).or_insert_with(|| {
            self.registers
                .push(constant(name).unwrap_or(u64::from_le_bytes([super::memory::GARBAGE; 8])));
            self.registers.len() - 1
        })
    }

    fn list(&mut self, text: &str) -> Vec<Register> {
        text.trim_matches(['{', '}']).split(',').map(|name| self.register(name.trim())).collect()
    }

    /// Padded with zeros.
    fn several<const N: usize>(&mut self, names: &[&str]) -> [Register; N] {
        std::array::from_fn(|index| self.register(names.get(index).unwrap_or(&"0")))
    }

    fn address(&mut self, space: Space, text: &str) -> Option<Address> {
        let text = text.strip_prefix('[')?.strip_suffix(']')?;
        let (base, offset) = text.split_once('+').unwrap_or((text, "0"));
        Some(Address { space, base: self.register(base), offset: constant(offset)? })
    }

    fn instruction(&mut self, text: &str) -> Option<Instruction> {
        let (first, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        if let Some(condition) = first.strip_prefix('@') {
            let register = self.register(condition.trim_start_matches('!'));
            let guard = Some((register, !condition.starts_with('!')));
            return Some(Instruction { guard, ..self.instruction(rest.trim())? });
        }
        let (words, operands): (Vec<&str>, _) = (first.split('.').collect(), operands(rest));
        let spaces = [
            ("global", Space::Global),
            ("shared", Space::Shared),
            ("local", Space::Local),
            ("param", Space::Parameters),
        ];
        let space = spaces.iter().find(|s| words.contains(&s.0)).map_or(Space::Generic, |s| s.1);
        let ty = Type::named(words[words.len() - 1]);
        let action = match (words[0], &operands[..]) {
            ("ret" | "exit", _) => Action::Return,
            ("bra", [label]) => Action::Jump(label.to_string()),
            ("bar" | "barrier", ["0"]) => Action::Barrier,
            ("shfl", all) if first == "shfl.sync.idx.b32" => Action::Shuffle(self.several(all)),
            ("ld", [to, from]) => Action::Load(ty?, self.list(to), self.address(space, from)?),
            ("st", [to, from]) => Action::Store(ty?, self.address(space, to)?, self.list(from)),
            ("atom", [old, at, rest @ ..]) => {
                let (operation, at) =
                    (arithmetic::atomic(words[words.len() - 2], ty?)?, self.address(space, at)?);
                Action::Atomic(ty?, operation, self.register(old), at, self.several(rest))
            }
            ("mov", [to, from]) if from.starts_with('{') => {
                Action::Pack(ty?.bits, self.register(to), self.list(from))
            }
            ("mov", [to, from]) if to.starts_with('{') => {
                Action::Unpack(ty?.bits, self.list(to), self.register(from))
            }
            ("cvta", [to, from]) => {
                let shift =
                    if words[1] == "to" { space.window().wrapping_neg() } else { space.window() };
                let operation =
                    Box::new(move |[address, ..]: [u64; 4]| address.wrapping_add(shift));
                Action::Compute(operation, self.register(to), self.several(&[from]))
            }
            (_, [to, rest @ ..])
                if !to.contains('|') && rest.iter().all(|name| !name.starts_with('!')) =>
            {
                Action::Compute(
                    arithmetic::operation(&words)?,
                    self.register(to),
                    self.several(rest),
                )
            }
            _ => return None,
        };
        Some(Instruction { guard: None, action })
    }
}
