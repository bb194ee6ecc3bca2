//! Prints expressions for people. Long ones are cut short, so printing is always quick.

use super::{BinOp, Callee, Expr, Kind, Literal, UnOp};
use crate::Type;
use std::fmt::{self, Write};

/// The operations printed before the rest become `...`. It also bounds the recursion.
const BUDGET: usize = 16;
const ALTERNATE_BUDGET: usize = 200;

/// `{:#}` prints more of a long expression.
impl fmt::Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let budget = if f.alternate() { ALTERNATE_BUDGET } else { BUDGET };
        Printer { out: f, budget }.expr(self, false)
    }
}

impl fmt::Debug for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Expr({self:#})")
    }
}

impl fmt::Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Literal::Int(value) => write!(f, "{value}"),
            Literal::Float(value) => write!(f, "{value:?}"),
        }
    }
}

struct Printer<'a> {
    out: &'a mut dyn Write,
    budget: usize,
}

impl Printer<'_> {
    fn expr(&mut self, expr: &Expr, nested: bool) -> fmt::Result {
        let args = expr.args();
        if !args.is_empty() {
            let Some(left) = self.budget.checked_sub(1) else { return self.out.write_str("...") };
            self.budget = left;
        }
        let name = match expr.kind() {
            Kind::Literal(_) | Kind::Const(_) => return self.constant(expr),
            Kind::Error(error) => return write!(self.out, "<{}>", error.message()),
            Kind::Var(var) => return write!(self.out, "{var}"),
            Kind::RVar(var) => return write!(self.out, "{}", var.loop_var()),
            Kind::Param(param) => return self.out.write_str(param.name()),
            Kind::Shape(image, dim, field) => {
                return write!(self.out, "{}.dim({dim}).{field}()", image.name());
            }
            Kind::Unary(op @ (UnOp::Not | UnOp::Neg)) => {
                self.out.write_str(if *op == UnOp::Not { "!" } else { "-" })?;
                return self.expr(&args[0], true);
            }
            Kind::Binary(op) => match symbol(*op) {
                Some(symbol) => return self.infix(symbol, args, nested),
                None => snake_case(op),
            },
            Kind::Call(Callee::Func(func), element) if func.types().len() > 1 => {
                self.call(func.name(), args)?;
                return write!(self.out, "[{element}]");
            }
            Kind::Call(Callee::Func(func), _) => func.name().to_owned(),
            Kind::Call(Callee::Image(image), _) => image.name().to_owned(),
            Kind::Unary(op) => snake_case(op),
            Kind::Math(op) => snake_case(op),
            Kind::Cast => expr.ty().to_string(),
            Kind::Reinterpret => format!("reinterpret<{}>", expr.ty()),
            Kind::Host(host) => host.name().to_owned(),
            Kind::Undef => "undef".to_owned(),
            Kind::Fma => "fma".to_owned(),
            Kind::Select => "select".to_owned(),
            Kind::Likely => "likely".to_owned(),
            Kind::Strict => "strict_float".to_owned(),
            Kind::Promise => "unsafe_promise_clamped".to_owned(),
            Kind::Random => "random".to_owned(),
            Kind::MemoizeTag => "memoize_tag".to_owned(),
            Kind::After => "after".to_owned(),
            Kind::Call(..) | Kind::WeakParam(_) | Kind::WeakShape(..) => "self".to_owned(),
        };
        self.call(&name, args)
    }

    fn constant(&mut self, expr: &Expr) -> fmt::Result {
        match (expr.ty(), expr.as_number()) {
            (Type::Bool, number) => write!(self.out, "{}", number == Some(Literal::Int(1))),
            (Type::F32, Some(Literal::Float(value))) => write!(self.out, "{:?}", value as f32),
            (_, Some(number)) => write!(self.out, "{number}"),
            (_, None) => Ok(()),
        }
    }

    fn infix(&mut self, symbol: &str, args: &[Expr], nested: bool) -> fmt::Result {
        self.out.write_str(if nested { "(" } else { "" })?;
        self.expr(&args[0], true)?;
        write!(self.out, " {symbol} ")?;
        self.expr(&args[1], true)?;
        self.out.write_str(if nested { ")" } else { "" })
    }

    fn call(&mut self, name: &str, args: &[Expr]) -> fmt::Result {
        write!(self.out, "{name}(")?;
        for (index, arg) in args.iter().enumerate() {
            self.out.write_str(if index > 0 { ", " } else { "" })?;
            self.expr(arg, false)?;
        }
        self.out.write_str(")")
    }
}

fn symbol(op: BinOp) -> Option<&'static str> {
    Some(match op {
        BinOp::Add => "+",
        BinOp::Sub => "-",
        BinOp::Mul => "*",
        BinOp::Div => "/",
        BinOp::Mod => "%",
        BinOp::And => "&",
        BinOp::Or => "|",
        BinOp::Xor => "^",
        BinOp::Shl => "<<",
        BinOp::Shr => ">>",
        BinOp::Eq => "==",
        BinOp::Ne => "!=",
        BinOp::Lt => "<",
        BinOp::Le => "<=",
        _ => return None,
    })
}

fn snake_case(op: &impl fmt::Debug) -> String {
    let mut name = String::new();
    for letter in format!("{op:?}").chars() {
        if letter.is_uppercase() && !name.is_empty() {
            name.push('_');
        }
        name.push(letter.to_ascii_lowercase());
    }
    name
}
