//! C's types, and how LLVM spells them. Structures are laid out by LLVM, as the target does it.

use rustc_hash::FxHashMap;
use std::fmt;
use std::rc::Rc;

#[derive(Clone, PartialEq)]
pub(super) enum Ty {
    Void,
    Int { bits: u32, signed: bool },
    Float { bits: u32 },
    Pointer(Rc<Ty>),
    Array(Rc<Ty>, usize),
    Struct(Rc<str>),
    Function(Rc<Signature>),
}

#[derive(PartialEq)]
pub(super) struct Signature {
    pub result: Ty,
    pub parameters: Vec<(String, Ty)>,
    pub is_variadic: bool,
}

pub(super) const INT: Ty = Ty::Int { bits: 32, signed: true };
pub(super) const CHAR: Ty = Ty::Int { bits: 8, signed: true };
pub(super) const OFFSET: Ty = Ty::Int { bits: 64, signed: true };

pub(super) fn built_in(pointer_bits: u32) -> FxHashMap<String, Ty> {
    let int = |bits, signed| Ty::Int { bits, signed };
    let named = [
        ("void", Ty::Void),
        ("bool", int(8, false)),
        ("char", CHAR),
        ("int", INT),
        ("float", Ty::Float { bits: 32 }),
        ("double", Ty::Float { bits: 64 }),
        ("size_t", int(pointer_bits, false)),
        ("intptr_t", int(pointer_bits, true)),
        ("uintptr_t", int(pointer_bits, false)),
    ];
    let sized = [8, 16, 32, 64].into_iter().flat_map(|bits| {
        [(format!("int{bits}_t"), int(bits, true)), (format!("uint{bits}_t"), int(bits, false))]
    });
    named.map(|(name, ty)| (name.to_owned(), ty)).into_iter().chain(sized).collect()
}

impl Ty {
    pub fn pointer(self) -> Ty {
        Ty::Pointer(Rc::new(self))
    }

    pub fn is_signed(&self) -> bool {
        matches!(self, Ty::Int { signed: true, .. })
    }

    /// C's usual arithmetic conversions, or the pointer among the two.
    pub fn common(&self, other: &Ty) -> Ty {
        match (self, other) {
            (&Ty::Int { bits: a, .. }, &Ty::Int { bits: b, .. }) => {
                let bits = a.max(b).max(32);
                let unsigned = Ty::Int { bits, signed: false };
                Ty::Int { bits, signed: *self != unsigned && *other != unsigned }
            }
            (Ty::Int { .. }, _) => other.clone(),
            _ => self.clone(),
        }
    }
}

impl Signature {
    pub fn parameter_types(&self) -> String {
        let types = self.parameters.iter().map(|(_, ty)| ty.to_string());
        types.chain(self.is_variadic.then(|| "...".to_owned())).collect::<Vec<_>>().join(", ")
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Ty::Void => f.write_str("void"),
            Ty::Int { bits, .. } => write!(f, "i{bits}"),
            Ty::Float { bits } => f.write_str(if *bits == 32 { "float" } else { "double" }),
            Ty::Pointer(_) => f.write_str("ptr"),
            Ty::Array(element, length) => write!(f, "[{length} x {element}]"),
            Ty::Struct(name) => write!(f, "%{name}"),
            Ty::Function(function) => {
                write!(f, "{} ({})", function.result, function.parameter_types())
            }
        }
    }
}
