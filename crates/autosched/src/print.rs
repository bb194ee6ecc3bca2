//! A script as calls to paste into Rust or Python, where `pipeline` is the unscheduled pipeline.

use crate::script::{Action, Directive, Name, Script, Tail};
use rustc_hash::{FxHashMap, FxHashSet};
use std::fmt::Write;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Rust,
    Python,
}

const WIDTH: usize = 96;
/// The keywords of both languages, and the names that the calls use.
const RESERVED: &str = "_ abstract and as assert async await become box break class const continue \
    crate def del do dyn elif else enum except extern false final finally fn for from funcs gen \
    global hl if impl import in is lambda let loop macro match mod move mut nonlocal not or override \
    pass pipeline priv pub raise ref return self static struct super trait true try type typeof \
    unsafe unsized use virtual where while with yield";
/// Python's functions that the code around a schedule is likely to call.
const BUILT_IN: &str = "abs all any bytes dict filter float input int len list map max min next pow \
    print range round set slice sorted str sum tuple zip";

struct Printer<'a> {
    script: &'a Script,
    language: Language,
    taken: FxHashSet<String>,
    /// For each stem, how many identifiers have been made from it.
    counts: FxHashMap<String, usize>,
    /// By label: the function's name, and its identifier once it has one.
    funcs: Vec<(String, Option<String>)>,
    names: FxHashMap<Name, String>,
    /// Everything is looked up before the first call, which may add functions or change domains.
    declarations: [String; 2],
}

/// The script's labels must be in range.
pub fn print(script: &Script, language: Language) -> String {
    let taken = RESERVED
        .split_whitespace()
        .chain(BUILT_IN.split_whitespace().filter(|_| language == Language::Python))
        .map(str::to_owned)
        .chain(script.images.iter().map(|name| input_variable(name)));
    let funcs = script.funcs.iter().map(|func| (func.name.clone(), None)).collect();
    let (counts, names, declarations) = Default::default();
    let mut printer =
        Printer { script, language, taken: taken.collect(), counts, funcs, names, declarations };
    let mut calls = String::new();
    for step in &script.steps {
        let (subject, code) = printer.action(&step.action);
        let comment = format!("{subject}: {}", step.reason).replace(char::is_control, " ");
        let comment = comment.replace(|c: char| c.escape_debug().len() > 2, " ");
        let _ = write!(calls, "{} {comment}.\n{code}", printer.either("//", "#"));
    }
    let start = printer.either("let funcs = pipeline.funcs()?;\n", "");
    format!("{start}{}\n{calls}", printer.declarations.concat())
}

/// An identifier in both languages.
fn stem(name: &str) -> String {
    let plain =
        name.chars().map(|c| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '_' });
    let stem: String = plain.collect();
    if stem.starts_with(|c: char| c.is_ascii_lowercase()) { stem } else { format!("v{stem}") }
}

/// The user's own variable, which we take to have the input's name wherever that is possible.
fn input_variable(name: &str) -> String {
    let is_word = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let variable = if is_word { name.to_owned() } else { stem(name) };
    let is_reserved = RESERVED.split_whitespace().any(|word| word == variable);
    if is_reserved { variable + "_" } else { variable }
}

impl Printer<'_> {
    fn either<T>(&self, rust: T, python: T) -> T {
        if self.language == Language::Rust { rust } else { python }
    }

    fn identifier(&mut self, name: &str) -> String {
        let (stem, mut identifier) = (stem(name), stem(name));
        while !self.taken.insert(identifier.clone()) {
            let count = self.counts.entry(stem.clone()).or_insert(1);
            *count += 1;
            identifier = format!("{stem}_{count}");
        }
        identifier
    }

    fn binding(&self, identifier: &str, value: &str) -> String {
        self.either(format!("let {identifier} = {value};\n"), format!("{identifier} = {value}\n"))
    }

    fn func(&mut self, label: usize) -> String {
        if let Some(identifier) = &self.funcs[label].1 {
            return identifier.clone();
        }
        let identifier = self.identifier(&self.funcs[label].0.clone());
        let value = self.either(format!("&funcs[{label}]"), format!("pipeline.get_func({label})"));
        let line = self.binding(&identifier, &value);
        self.declarations[0] += &line;
        self.funcs[label].1.insert(identifier).clone()
    }

    fn name(&mut self, name: &Name) -> String {
        if let Some(identifier) = self.names.get(name) {
            return identifier.clone();
        }
        let (stem, value) = match *name {
            Name::Given(ref text) => {
                let escape = |c: char| match c {
                    ' '..='~' if !matches!(c, '"' | '\\') => c.to_string(),
                    _ => self
                        .either(c.escape_unicode().to_string(), format!("\\U{:08x}", u32::from(c))),
                };
                let literal: String = text.chars().map(escape).collect();
                (text.clone(), format!("{}(\"{literal}\")", self.either("Var::new", "hl.Var")))
            }
            Name::Pure { func, dim } => {
                let func = self.func(func);
                (
                    format!("{func}_d{dim}"),
                    format!("{func}.{}()[{dim}]", self.either("vars", "args")),
                )
            }
            Name::Reduction { func, stage, index } => {
                let (func, update) = (self.func(func), stage - 1);
                let rust = format!("&{func}.update_rvars({update}).unwrap_or_default()[{index}]");
                (
                    format!("{func}_r{index}"),
                    self.either(rust, format!("{func}.rvars({update})[{index}]")),
                )
            }
        };
        let identifier = self.identifier(&stem);
        let line = self.binding(&identifier, &value);
        self.declarations[1] += &line;
        self.names.entry(name.clone()).or_insert(identifier).clone()
    }

    fn listed(&mut self, names: &[Name]) -> String {
        names.iter().map(|name| self.name(name)).collect::<Vec<_>>().join(", ")
    }

    /// As one argument in Rust, and as several in Python.
    fn several(&self, items: String, count: usize) -> String {
        if count > 1 { self.either(format!("({items})"), items) } else { items }
    }

    fn stage(&mut self, func: usize, stage: usize) -> String {
        self.func(func) + &update(stage)
    }

    /// What a comment calls the subject, and the code.
    fn action(&mut self, action: &Action) -> (String, String) {
        let stand_in = |this: &mut Self, subject: String, method: &str, readers: &[usize]| {
            let readers: Vec<String> = readers.iter().map(|&reader| this.func(reader)).collect();
            let list = if let [only] = &readers[..] {
                only.clone()
            } else {
                format!("[{}]", readers.join(", "))
            };
            format!("{subject}.{method}({list})")
        };
        let (name, value) = match action {
            Action::Direct { func, stage, directives } => {
                let subject = self.funcs[*func].0.clone() + &update(*stage);
                let (mut code, mut line) = (String::new(), String::new());
                for directive in directives {
                    let (start, call) = (self.stage(*func, *stage), self.directive(directive));
                    if line.is_empty() || line.len() + call.len() >= WIDTH {
                        code += &self.statement(std::mem::replace(&mut line, start));
                    }
                    line += &format!(".{call}");
                }
                return (subject, code + &self.statement(line));
            }
            Action::WrapFunc { func, readers } | Action::Clone { func, readers } => {
                let (method, suffix) = if let Action::Clone { .. } = action {
                    ("clone_in", "clone")
                } else {
                    ("in_", "copy")
                };
                let subject = self.func(*func);
                (
                    format!("{}_{suffix}", self.funcs[*func].0),
                    stand_in(self, subject, method, readers),
                )
            }
            Action::WrapImage { image, readers } => {
                let name = &self.script.images[*image];
                (format!("{name}_packed"), stand_in(self, input_variable(name), "in_", readers))
            }
            Action::MoveDefinitions { func } => {
                (format!("{}_moved", self.funcs[*func].0), self.func(*func) + ".move_definitions()")
            }
            Action::Rfactor { func, stage, preserved, var } => {
                let (stage, arguments) =
                    (self.stage(*func, *stage), self.listed(&[preserved.clone(), var.clone()]));
                (
                    format!("{}_partial", self.funcs[*func].0),
                    format!("{stage}.rfactor({arguments})"),
                )
            }
        };
        let identifier = self.identifier(&name);
        self.funcs.push((name.clone(), Some(identifier.clone())));
        (name, self.binding(&identifier, &format!("{}{value}", self.either("&", ""))))
    }

    fn statement(&self, line: String) -> String {
        if line.is_empty() { line } else { line + self.either(";\n", "\n") }
    }

    fn directive(&mut self, directive: &Directive) -> String {
        use Directive::*;
        let (items, count) = (self.listed(directive.names()), directive.names().len());
        let method = match directive {
            ComputeAt(func, _) => return format!("compute_at({}, {items})", self.func(*func)),
            StoreAt(func, _) => return format!("store_at({}, {items})", self.func(*func)),
            AlignBounds(_, modulus) => return format!("align_bounds({items}, {modulus}, 0)"),
            Split(_, factor, Tail::Shift) => return format!("split({items}, {factor})"),
            Split(_, factor, Tail::Guard) => {
                let (method, tail) =
                    self.either(("split_with", "TailStrategy::"), ("split", "hl.TailStrategy."));
                return format!("{method}({items}, {factor}, {tail}GuardWithIf)");
            }
            Fuse(_) => return format!("fuse({items})"),
            GpuBlocks(_) | GpuThreads(_) if count > 3 && self.language == Language::Python => {
                let method =
                    if let GpuBlocks(_) = directive { "gpu_blocks" } else { "gpu_threads" };
                return items
                    .split(", ")
                    .map(|item| format!("{method}({item})"))
                    .collect::<Vec<_>>()
                    .join(".");
            }
            ComputeRoot => "compute_root",
            StoreRoot => "store_root",
            Atomic => "atomic",
            GpuSingleThread => "gpu_single_thread",
            Parallel(_) => "parallel",
            Vectorize(_) => "vectorize",
            Unroll(_) => "unroll",
            Reorder(_) => "reorder",
            ReorderStorage(_) => "reorder_storage",
            GpuBlocks(_) => "gpu_blocks",
            GpuThreads(_) => "gpu_threads",
        };
        format!("{method}({})", self.several(items, count))
    }
}

fn update(stage: usize) -> String {
    stage.checked_sub(1).map_or(String::new(), |update| format!(".update({update})"))
}
