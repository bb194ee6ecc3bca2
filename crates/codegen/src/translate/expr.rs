//! Expressions, and the conversions in them.

use super::tokens::Token;
use super::types::{CHAR, INT, OFFSET, Ty};
use super::{Translator, Value};
use crate::cpu::Family;
use std::fmt::{Display, Write};

/// From the loosest to the tightest.
const LEVELS: [&str; 10] =
    ["||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %"];

impl Translator<'_> {
    fn instruction(&mut self, ty: Ty, text: impl Display) -> Value {
        let name = self.fresh("%v");
        self.line(format_args!("{name} = {text}"));
        Value::of(name, ty)
    }

    fn read(&mut self, value: Value) -> Value {
        match value.ty {
            _ if !value.is_place => value,
            Ty::Array(element, _) => Value::of(value.text, Ty::Pointer(element)),
            Ty::Function(_) => Value::of(value.text, value.ty.pointer()),
            ty => self.instruction(ty.clone(), format_args!("load {ty}, ptr {}", value.text)),
        }
    }

    pub(super) fn convert(&mut self, value: Value, to: &Ty) -> Value {
        let value = self.read(value);
        let name = match (&value.ty, to, value.text.parse::<i128>()) {
            (_, Ty::Void, _) | (Ty::Pointer(_), Ty::Pointer(_), _) => "",
            (_, Ty::Pointer(_), Ok(0)) => return Value::of("null", to.clone()),
            (_, &Ty::Int { bits, signed }, Ok(number)) => {
                let high = number << (128 - bits);
                let number = if signed { high >> (128 - bits) } else { number & ((1 << bits) - 1) };
                return Value::of(number, to.clone());
            }
            (from, _, _) if from.to_string() == to.to_string() => "",
            (Ty::Int { bits: from, .. }, Ty::Int { bits, .. }, _) if bits < from => "trunc",
            (Ty::Int { signed, .. }, Ty::Int { .. }, _) => ["zext", "sext"][usize::from(*signed)],
            (Ty::Int { .. }, Ty::Pointer(_), _) => "inttoptr",
            (Ty::Pointer(_), Ty::Int { .. }, _) => "ptrtoint",
            (Ty::Float { .. }, Ty::Float { bits }, _) => ["fptrunc", "fpext"][*bits as usize / 64],
            _ => self.fail(&format!("{value} cannot become {to}")),
        };
        match name {
            "" => Value::of(value.text, to.clone()),
            _ => self.instruction(to.clone(), format_args!("{name} {value} to {to}")),
        }
    }

    /// How the ABI widens an argument or a result. We do that, and never count on it.
    pub(super) fn extension(&self, ty: &Ty) -> &'static str {
        match *ty {
            Ty::Int { bits: 32, .. } if self.cpu.isa.family() == Family::RiscV => "signext",
            Ty::Int { bits: ..=32, signed } => ["zeroext", "signext"][usize::from(signed)],
            _ => "",
        }
    }

    /// An `i1`.
    pub(super) fn truth(&mut self, value: Value) -> String {
        let value = self.read(value);
        self.instruction(INT, format_args!("icmp ne {value}, zeroinitializer")).text
    }

    pub(super) fn expression_as(&mut self, ty: &Ty) -> Value {
        let value = self.expression();
        self.convert(value, ty)
    }

    pub(super) fn expression(&mut self) -> Value {
        let left = self.binary(0);
        if self.take("?") {
            let then = self.apart(Self::expression);
            self.expect(":");
            let otherwise = self.apart(Self::expression);
            return self.choose(left, [then, otherwise]);
        }
        let Some(operator) = self.peek(0).strip_suffix('=').map(str::to_owned) else { return left };
        self.tokens.pop();
        let right = self.expression();
        let value =
            if operator.is_empty() { right } else { self.apply(&operator, left.clone(), right) };
        self.store(&left, value)
    }

    /// Evaluates one arm, each being a value with the instructions that make it.
    fn choose(&mut self, condition: Value, arms: [(Value, String); 2]) -> Value {
        let arms = arms.map(|(value, code)| {
            let (value, load) = self.apart(|this| this.read(value));
            (value, code + &load)
        });
        let (condition, slot) =
            (self.truth(condition), self.slot(arms[0].0.ty.common(&arms[1].0.ty)));
        let [then, otherwise] =
            arms.map(|(value, code)| code + &self.apart(|this| this.store(&slot, value)).1);
        self.branch(&condition, &then, &otherwise);
        self.read(slot)
    }

    fn binary(&mut self, level: usize) -> Value {
        let Some(operators) = LEVELS.get(level) else { return self.unary() };
        let mut left = self.binary(level + 1);
        while let Some(operator) = operators.split(' ').find(|operator| self.take(operator)) {
            left = if let "&&" | "||" = operator {
                let right = self.apart(|this| {
                    let right = this.binary(level + 1);
                    this.apply("!=", right, Value::of(0, INT))
                });
                let known = (Value::of(u8::from(operator == "||"), INT), String::new());
                self.choose(left, if operator == "&&" { [right, known] } else { [known, right] })
            } else {
                let (left, right) = (self.read(left), self.binary(level + 1));
                self.apply(operator, left, right)
            };
        }
        left
    }

    fn apply(&mut self, operator: &str, left: Value, right: Value) -> Value {
        let (left, right) = (self.read(left), self.read(right));
        if let (Ty::Pointer(element), "+" | "-") = (&left.ty, operator) {
            if !matches!(right.ty, Ty::Int { .. }) {
                self.fail("pointers are subtracted");
            }
            let count = self.convert(right, &OFFSET);
            let count = self.apply(operator, Value::of(0, OFFSET), count);
            let step = format_args!("getelementptr {element}, {left}, {count}");
            return self.instruction(left.ty.clone(), step);
        }
        let ty = left.ty.common(if let "<<" | ">>" = operator { &INT } else { &right.ty });
        let (left, right) = (self.convert(left, &ty), self.convert(right, &ty).text);
        let sign = if ty.is_signed() { 's' } else { 'u' };
        let name = match operator {
            "+" => "add".to_owned(),
            "-" => "sub".to_owned(),
            "*" => "mul".to_owned(),
            "/" => format!("{sign}div"),
            "%" => format!("{sign}rem"),
            "&" => "and".to_owned(),
            "|" => "or".to_owned(),
            "^" => "xor".to_owned(),
            "<<" => "shl".to_owned(),
            ">>" => if ty.is_signed() { "ashr" } else { "lshr" }.to_owned(),
            "==" => "icmp eq".to_owned(),
            "!=" => "icmp ne".to_owned(),
            "<" => format!("icmp {sign}lt"),
            "<=" => format!("icmp {sign}le"),
            ">" => format!("icmp {sign}gt"),
            ">=" => format!("icmp {sign}ge"),
            _ => self.fail("an operator is unknown"),
        };
        let result = self.instruction(ty, format_args!("{name} {left}, {right}"));
        match name.starts_with("icmp") {
            true => self.instruction(INT, format_args!("zext i1 {} to i32", result.text)),
            false => result,
        }
    }

    fn bracketed_type(&mut self) -> Ty {
        self.expect("(");
        let base = self.base_type();
        let (_, ty) = self.declarator(&base);
        self.expect(")");
        ty
    }

    fn unary(&mut self) -> Value {
        if self.peek(0) == "(" && self.is_type(1) {
            let (ty, value) = (self.bracketed_type(), self.unary());
            return self.convert(value, &ty);
        }
        if self.take("sizeof") {
            let end = format!("getelementptr ({}, ptr null, i32 1)", self.bracketed_type());
            return self.convert(Value::of(end, CHAR.pointer()), &self.typedefs["size_t"].clone());
        }
        let Some(operator) = ["-", "!", "~", "*", "&"].into_iter().find(|mark| self.take(mark))
        else {
            return self.postfix();
        };
        let value = self.unary();
        match (operator, value.text.parse::<i128>()) {
            ("-", Ok(number)) => self.convert(Value::of(-number, OFFSET), &value.ty),
            ("-", _) => self.apply("-", Value::of(0, INT), value),
            ("!", _) => self.apply("==", value, Value::of(0, INT)),
            ("~", _) => self.apply("^", value, Value::of(-1, INT)),
            ("*", _) => self.follow(value),
            _ => Value::of(value.text, value.ty.pointer()),
        }
    }

    fn follow(&mut self, pointer: Value) -> Value {
        match self.read(pointer) {
            Value { text, ty: Ty::Pointer(target), .. } => Value::at(text, Ty::clone(&target)),
            _ => self.fail("this is not a pointer"),
        }
    }

    fn postfix(&mut self) -> Value {
        let mut value = self.primary();
        while let Some(mark) = ["[", "(", ".", "->", "++", "--"].into_iter().find(|m| self.take(m))
        {
            value = match mark {
                "[" => {
                    let index = self.expression();
                    self.expect("]");
                    let address = self.apply("+", value, index);
                    self.follow(address)
                }
                "(" => self.call(value),
                "." => self.field(value),
                "->" => {
                    let structure = self.follow(value);
                    self.field(structure)
                }
                _ => {
                    let old = self.read(value.clone());
                    let new = self.apply(&mark[..1], old.clone(), Value::of(1, INT));
                    self.store(&value, new);
                    old
                }
            };
        }
        value
    }

    fn field(&mut self, structure: Value) -> Value {
        let (name, Value { text, ty, .. }) = (self.word().unwrap_or_default(), structure);
        let Ty::Struct(tag) = &ty else { self.fail("this is not a structure") };
        let mut fields = self.structs[&**tag].iter().enumerate();
        let Some((index, (_, field))) = fields.find(|(_, field)| field.0 == name) else {
            self.fail(&format!("there is no field `{name}`"))
        };
        let step = format_args!("getelementptr {ty}, ptr {text}, i32 0, i32 {index}");
        Value { is_place: true, ..self.instruction(field.clone(), step) }
    }

    /// The extra arguments of a variadic function are cast by the source.
    fn call(&mut self, callee: Value) -> Value {
        let callee = self.follow(callee);
        let Ty::Function(signature) = &callee.ty else { self.fail("this is not a function") };
        let arguments = self.list(")", |this, index| {
            let value = this.expression();
            let value = match signature.parameters.get(index) {
                Some((_, ty)) => this.convert(value, ty),
                None => this.read(value),
            };
            format!("{} {} {}", value.ty, this.extension(&value.ty), value.text)
        });
        let call = format!("call {callee}({})", arguments.join(", "));
        if signature.result == Ty::Void {
            self.line(call);
            return Value::of("", Ty::Void);
        }
        self.instruction(signature.result.clone(), call)
    }

    fn primary(&mut self) -> Value {
        match self.tokens.pop() {
            Some(Token::Mark("(")) => {
                let value = self.expression();
                self.expect(")");
                value
            }
            Some(Token::Number(number, suffix)) => {
                let signed = !suffix.contains('U');
                let is_wide = suffix.contains('L') || number >> (32 - u32::from(signed)) != 0;
                Value::of(number, Ty::Int { bits: if is_wide { 64 } else { 32 }, signed })
            }
            Some(Token::Text(mut text)) => {
                while let Some(Token::Text(more)) =
                    self.tokens.pop_if(|t| matches!(t, Token::Text(_)))
                {
                    text.extend(more);
                }
                let (name, length) = (self.fresh("@.text"), text.len() + 1);
                let bytes: String = text.iter().map(|byte| format!("\\{byte:02X}")).collect();
                let kind = "private unnamed_addr constant";
                _ = writeln!(self.module, "{name} = {kind} [{length} x i8] c\"{bytes}\\00\"");
                Value::of(name, CHAR.pointer())
            }
            Some(Token::Word(name)) => {
                let found = self.scopes.iter().rev().find_map(|scope| scope.get(&name));
                found.cloned().unwrap_or_else(|| self.fail(&format!("`{name}` is not declared")))
            }
            other => self.fail(&format!("{other:?} is not a value")),
        }
    }
}
