//! Types as they are written, and everything at the level of the file.

use super::types::{INT, Signature, Ty};
use super::{Translator, Value};
use std::fmt::Write;
use std::rc::Rc;

impl Translator<'_> {
    pub(super) fn is_type(&self, ahead: usize) -> bool {
        let word = self.peek(ahead);
        matches!(word, "const" | "struct") || self.typedefs.contains_key(word)
    }

    pub(super) fn base_type(&mut self) -> Ty {
        self.take("const");
        let ty = match self.word().as_deref() {
            Some("struct") => self.structure(),
            Some("enum") => self.enumeration(),
            Some(name) if self.typedefs.contains_key(name) => self.typedefs[name].clone(),
            other => self.fail(&format!("{other:?} is not a type")),
        };
        self.take("const");
        ty
    }

    fn structure(&mut self) -> Ty {
        let name = self.word().unwrap_or_else(|| self.fresh("anonymous"));
        let ty = Ty::Struct(name.as_str().into());
        if self.take("{") {
            let mut fields = Vec::new();
            while !self.take("}") {
                let base = self.base_type();
                fields.extend(self.list(";", |this, _| this.declarator(&base)));
            }
            let types: Vec<_> = fields.iter().map(|(_, ty)| ty.to_string()).collect();
            _ = writeln!(self.module, "{ty} = type {{{}}}", types.join(", "));
            self.structs.insert(name, fields);
        }
        ty
    }

    /// Every member is given its value.
    fn enumeration(&mut self) -> Ty {
        self.word();
        self.expect("{");
        self.list("}", |this, _| {
            let (name, _) = this.declarator(&INT);
            this.expect("=");
            let value = this.constant(&INT);
            this.bind(name, value);
        });
        INT
    }

    /// A name, which may be absent, and the type that the marks around it make of `base`.
    pub(super) fn declarator(&mut self, base: &Ty) -> (String, Ty) {
        let mut ty = base.clone();
        while self.take("*") {
            ty = ty.pointer();
            self.take("const");
        }
        let is_pointer = self.take("(") && self.take("*");
        let name = self.word().unwrap_or_default();
        if is_pointer {
            self.expect(")");
        }
        if self.take("[") {
            let length = self.constant(&INT).text.parse().expect("a length is a number");
            self.expect("]");
            ty = Ty::Array(Rc::new(ty), length);
        } else if self.take("(") {
            let is_variadic = &mut false;
            let parameters = self.list(")", |this, _| {
                *is_variadic = this.take("...");
                let base = if *is_variadic { Ty::Void } else { this.base_type() };
                this.declarator(&base)
            });
            let parameters = parameters.into_iter().filter(|(_, ty)| *ty != Ty::Void).collect();
            let signature = Signature { result: ty, parameters, is_variadic: *is_variadic };
            ty = Ty::Function(Rc::new(signature));
        }
        (name, if is_pointer { ty.pointer() } else { ty })
    }

    pub(super) fn global(&mut self) {
        let [is_typedef, is_static, is_weak, _] =
            ["typedef", "static", "__weak", "extern"].map(|word| self.take(word));
        let is_const = self.peek(0) == "const";
        let base = self.base_type();
        if self.take(";") {
            return;
        }
        let (name, ty) = self.declarator(&base);
        if is_typedef {
            self.typedefs.insert(name, ty);
            return self.expect(";");
        }
        // The quotes keep LLVM from taking any name for something else.
        let symbol = format!("@\"{name}\"");
        let is_new = !self.scopes[0].contains_key(&name);
        self.bind(name, Value::at(symbol.clone(), ty.clone()));
        match &ty {
            Ty::Function(signature) if self.peek(0) == "{" => {
                self.undefined.remove(&symbol);
                let linkage =
                    if is_weak { "weak" } else { ["", "internal"][usize::from(is_static)] };
                return self.define_function(&symbol, linkage, signature);
            }
            Ty::Function(signature) if is_new => {
                let (result, parameters) = (&signature.result, signature.parameter_types());
                let declaration = format!("declare {result} {symbol}({parameters})\n");
                self.undefined.insert(symbol, declaration);
            }
            Ty::Function(_) => {}
            _ if !is_static => self.fail("a variable is not static"),
            _ => {
                let zero = || format!("{ty} zeroinitializer");
                let value = if self.take("=") { self.initialiser(&ty) } else { zero() };
                let is_fixed = is_const && !matches!(ty, Ty::Pointer(_));
                let kind = if is_fixed { "constant" } else { "global" };
                _ = writeln!(self.module, "{symbol} = internal {kind} {value}, align 8");
            }
        }
        self.expect(";");
    }

    /// What is left out at the end of a list is zero.
    fn initialiser(&mut self, ty: &Ty) -> String {
        let (members, open, close): (Vec<Ty>, _, _) = match ty {
            Ty::Array(element, length) => (vec![Ty::clone(element); *length], '[', ']'),
            Ty::Struct(name) => {
                (self.structs[&**name].iter().map(|f| f.1.clone()).collect(), '{', '}')
            }
            _ => return self.constant(ty).to_string(),
        };
        self.expect("{");
        let mut items = self.list("}", |this, index| this.initialiser(&members[index]));
        items.extend(members[items.len()..].iter().map(|ty| format!("{ty} zeroinitializer")));
        format!("{ty} {open}{}{close}", items.join(", "))
    }

    fn constant(&mut self, ty: &Ty) -> Value {
        let (value, code) = self.apart(|this| this.expression_as(ty));
        if code.is_empty() { value } else { self.fail("a value is not constant") }
    }
}
