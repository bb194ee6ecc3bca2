//! Prints a loop nest without vectors in a language of the C family.
//!
//! Each operation gets a constant of its own, so the text grows as the expressions' graph does
//! and no rule of C's about promotion, order or contraction comes into play. What differs between
//! the languages, and between a library and a device, is left to a [`Dialect`].

mod expr;
mod helpers;
mod opencl;
mod portable;

pub(crate) use opencl::opencl_c;
pub use portable::portable_c;

use oxyhalide_ir::{BufId, ExprId, ExprMap, Ir, Loop, Scalar, Stmt, Store, UnOp, VarId};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{Display, Write};

/// A language of the C family, and the way in which code in it meets the world.
pub trait Dialect: Sized {
    /// What makes an integer literal 64 bits wide.
    const WIDE_SUFFIX: &str;
    /// What comes before the type of a helper function.
    const HELPER: &str;

    /// The type that holds a value, in a variable or in memory. `Bool` is a byte.
    fn type_name(ty: Scalar) -> &'static str;

    /// The library's function, such as `sqrt` or `fma`, for floats of this type.
    fn maths(name: &str, ty: Scalar) -> String;

    /// Statements that return the bits of `a` as another type.
    fn reinterpret(from: Scalar, to: Scalar) -> String;

    /// Prints what [`Printer::plain`] does not, and hands it the rest.
    fn stmt(printer: &mut Printer<Self>, stmt: &Stmt);

    /// An operand of a division or a square root, in a type whose result is rounded correctly.
    fn exactly(_: Scalar, operand: &str) -> String {
        operand.to_owned()
    }

    /// Statements that return a count of the bits of `a`, if the language has a quick way.
    fn count_bits(_: UnOp) -> Option<&'static str> {
        None
    }

    /// The value of a host call, an `AddressOf`, or one lane of a vector load.
    fn effect(printer: &mut Printer<Self>, e: ExprId) -> String;
}

/// A variable or a buffer, which is called `x` or `b` and its number.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Name {
    Var(VarId),
    Buf(BufId),
}

impl Display for Name {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Name::Var(var) => write!(f, "x{}", var.0),
            Name::Buf(buf) => write!(f, "b{}", buf.0),
        }
    }
}

/// The statements of one function so far.
#[derive(Default)]
pub struct Body {
    pub text: String,
    /// What it uses and does not define, with the type of the value or of the elements.
    pub free: BTreeMap<Name, Scalar>,
    pub defined: BTreeSet<Name>,
    /// The pure values that each open block has computed.
    blocks: Vec<ExprMap<String>>,
    /// Those that the current statement has read from memory or from the host.
    read: ExprMap<String>,
}

pub struct Printer<'a, D> {
    pub ir: &'a Ir,
    pub dialect: D,
    pub body: Body,
    /// The prototype and the statements of each helper in use, by name.
    helpers: BTreeMap<String, (String, String)>,
    serial: u32,
}

impl<'a, D: Dialect> Printer<'a, D> {
    pub fn new(ir: &'a Ir, dialect: D) -> Self {
        Printer { ir, dialect, body: Body::default(), helpers: BTreeMap::new(), serial: 0 }
    }

    /// Prints the body of a function, which may be begun in the middle of another's.
    pub fn function(&mut self, print: impl FnOnce(&mut Self)) -> Body {
        let inner = Body { blocks: vec![ExprMap::default()], ..Body::default() };
        let outer = std::mem::replace(&mut self.body, inner);
        print(self);
        std::mem::replace(&mut self.body, outer)
    }

    /// The functions that the text so far calls: all their prototypes, then their definitions.
    pub fn helpers(&self) -> String {
        let prototypes = self.helpers.values().map(|(head, _)| format!("{head};\n"));
        let definitions =
            self.helpers.values().map(|(head, body)| format!("{head} {{ {body} }}\n"));
        prototypes.chain(definitions).collect()
    }

    pub fn line(&mut self, text: impl Display) {
        let indent = 2 * self.body.blocks.len().min(40);
        _ = writeln!(self.body.text, "{:indent$}{text}", "");
    }

    /// A number that no earlier call gave.
    pub fn tick(&mut self) -> u32 {
        self.serial += 1;
        self.serial
    }

    /// Notes a use of the name.
    pub fn name(&mut self, name: Name, ty: Scalar) -> Name {
        if !self.body.defined.contains(&name) {
            self.body.free.insert(name, ty);
        }
        name
    }

    /// Prints `head { ... }`.
    pub fn block(&mut self, head: impl Display, print: impl FnOnce(&mut Self)) {
        self.line(format_args!("{head} {{"));
        self.body.blocks.push(ExprMap::default());
        self.body.read = ExprMap::default();
        print(self);
        self.body.read = ExprMap::default();
        self.body.blocks.pop();
        self.line("}");
    }

    pub fn stmt(&mut self, stmt: &Stmt) {
        self.body.read = ExprMap::default();
        D::stmt(self, stmt);
    }

    /// A statement that means the same everywhere. Any loop runs in order, and no store is atomic.
    pub fn plain(&mut self, stmt: &Stmt) {
        match stmt {
            Stmt::Block(parts) => parts.iter().for_each(|part| self.stmt(part)),
            Stmt::Produce { body, .. } => self.stmt(body),
            Stmt::For(l) => self.serial_loop(l),
            Stmt::If { condition, then, otherwise } => {
                let condition = self.expr(*condition);
                self.block(format_args!("if ({condition})"), |this| this.stmt(then));
                if !otherwise.is_empty() {
                    self.block("else", |this| this.stmt(otherwise));
                }
            }
            Stmt::Store { stores, .. } => {
                let evaluate = |store: &Store| {
                    assert!(store.mask.is_none() && store.offsets.is_none(), "a store has lanes");
                    format!(
                        "{} = {};",
                        self.element(store.buf, store.index),
                        self.expr(store.value)
                    )
                };
                stores.iter().map(evaluate).collect::<Vec<_>>().iter().for_each(|s| self.line(s));
            }
            Stmt::Evaluate(e) => self.discard(*e),
            Stmt::Prefetch { .. } => {}
            Stmt::Allocate { .. } | Stmt::Free(_) | Stmt::Assert { .. } | Stmt::Barrier => {
                unreachable!("the dialect prints allocations, checks and barriers")
            }
        }
    }

    fn serial_loop(&mut self, l: &Loop) {
        let (start, end, counter) = (self.expr(l.start), self.expr(l.end), Name::Var(l.var));
        let ty = D::type_name(Scalar::Index);
        let head = format_args!("for ({ty} {counter} = {start}; {counter} < {end}; {counter}++)");
        self.body.defined.insert(counter);
        self.block(head, |this| {
            if let Some(exit) = l.exit {
                let exit = this.expr(exit);
                this.line(format_args!("if ({exit}) break;"));
            }
            this.stmt(&l.body);
        });
    }
}
