//! Writes the C that ties one kernel to the call driver: its tables, host calls and arguments.
//!
//! Every local starts with `oxy_`, so that it hides none of the user's functions.

use super::names::{c_type, check_import, quoted, type_code};
use super::variant::{Role, Variant};
use crate::compile::signature;
use crate::compile::template::{Piece, Template};
use crate::error::refuse;
use crate::host::Host;
use crate::{AnyBuffer, Location, Result, Type};
use oxyhalide_lower::Check;
use rustc_hash::FxHashMap;
use std::fmt::Write;

/// A file of C so far.
pub(super) struct Source<'a> {
    pub name: &'a str,
    pub text: String,
    /// The name of each array of numbers, by its type and contents.
    arrays: FxHashMap<String, String>,
    /// The declaration of each function that the program must define.
    imports: FxHashMap<String, String>,
}

/// C has no empty arrays.
pub(super) fn array(ty: &str, name: &str, items: &[String]) -> String {
    let list = if items.is_empty() { "0".to_owned() } else { items.join(",\n  ") };
    format!("static {ty} {name}[{}] = {{\n  {list}}};\n", items.len().max(1))
}

/// In the form that `c/text.c` reads.
fn form(pieces: &[Piece]) -> String {
    let letter = |ty: Type| match ty {
        Type::Bool => 'b',
        Type::I8 => 'c',
        Type::I16 => 'h',
        Type::I32 => 'w',
        Type::I64 => 'd',
        Type::F16 => 'H',
        Type::BF16 => 'B',
        Type::F32 => 'f',
        Type::F64 => 'g',
        Type::Handle => 'x',
        _ => 'u',
    };
    let piece = |piece: &Piece| match *piece {
        Piece::Text(ref text) => text.replace('%', "%%"),
        Piece::Value(index, ty) => format!("%{index}{}", letter(ty)),
        Piece::Fixed(index, ty) => format!("%{index}.{}", letter(ty)),
        Piece::End(index) => format!("%{index}e"),
        Piece::Param(index, ty) => format!("%p{index}{}", letter(ty)),
    };
    quoted(&pieces.iter().map(piece).collect::<String>())
}

fn message(Template { at, message, help, .. }: Template) -> String {
    let place = at.map(|at: Location| Piece::Text(format!("{at}: ")));
    let label = (!help.is_empty()).then(|| Piece::Text("\nhelp: ".to_owned()));
    form(&place.into_iter().chain(message).chain(label).chain(help).collect::<Vec<_>>())
}

fn error_code(check: Check) -> &'static str {
    match check {
        Check::ParamRange { .. } => "param_too_small",
        Check::Shape { .. } => "constraint_violated",
        Check::CoordinateOverflow { .. } => "buffer_extents_too_large",
        Check::BoundTooSmall { .. } => "explicit_bounds_too_small",
        Check::StorageTooSmall { .. } => "storage_bound_too_small",
        Check::FoldTooSmall { .. } => "fold_factor_too_small",
        Check::BadFactor { .. } => "split_factor_not_positive",
        Check::Allocation { .. } => "out_of_memory",
    }
}

/// The bits of the scalar at `address`, as a kernel takes them.
fn bits_at(address: &str, ty: Type) -> String {
    let truth = if ty == Type::Bool { " != 0" } else { "" };
    format!("oxy_read({address}, sizeof({})){truth}", c_type(ty))
}

impl<'a> Source<'a> {
    pub fn new(name: &'a str) -> Source<'a> {
        let (text, arrays, imports) = Default::default();
        Source { name, text, arrays, imports }
    }

    /// Defines an array of unsigned numbers of this size, once, and gives its name.
    pub fn numbers(&mut self, bytes: usize, values: &[u64]) -> String {
        let row = |row: &[u64]| row.iter().map(|v| format!("{v}U")).collect::<Vec<_>>().join(", ");
        let rows: Vec<_> = values.chunks(16).map(row).collect();
        let (bits, length) = (8 * bytes, values.len().max(1));
        let list = if values.is_empty() { "0".to_owned() } else { rows.join(",\n  ") };
        let definition = format!("static const uint{bits}_t $[{length}] = {{{list}}};\n");
        let next = format!("oxy_numbers{}", self.arrays.len());
        let define = |definition: &String| {
            self.text += &definition.replace('$', &next);
            next
        };
        self.arrays.entry(definition).or_insert_with_key(define).clone()
    }

    /// Defines `{prefix}_call`, which takes what `NAME_argv` does and calls `{symbols}_bounds` and
    /// `{symbols}_body`.
    pub fn variant(&mut self, variant: &Variant, checks: &[Check], symbols: &str) -> Result<()> {
        let (prefix, exported) = (variant.prefix(), &variant.exported);
        let signature = signature(exported);
        let mut specs = Vec::new();
        for (index, (spec, image)) in
            signature.buffers.iter().zip(exported.program.images()).enumerate()
        {
            let stride =
                |stride: &Option<i64>| stride.map_or("OXY_FREE".into(), |s| format!("{s}LL"));
            let strides: Vec<_> = spec.strides.iter().map(stride).collect();
            self.text += &array("const int64_t", &format!("{prefix}_strides{index}"), &strides);
            let (name, ty) = (quoted(&image.name), type_code(spec.ty) << 8 | spec.ty.bits());
            let (rank, first) = (strides.len(), spec.same_shape_as.unwrap_or(index));
            specs.push(format!("{{{name}, {ty}, {rank}, {prefix}_strides{index}, {first}}}"));
        }
        self.text += &array("const struct oxy_spec", &format!("{prefix}_specs"), &specs);
        let row = |&check: &Check| {
            let shape = match check {
                Check::Shape { image, dim, field } => format!("{image}, {dim}, {}", field as u8),
                _ => "-1, 0, 0".to_owned(),
            };
            let text = message(Template::of(check, exported));
            format!("{{halide_error_code_{}, {text}, {shape}}}", error_code(check))
        };
        let rows: Vec<_> = checks.iter().map(row).chain(["{0, NULL, -1, 0, 0}".into()]).collect();
        self.text += &array("const struct oxy_check", &format!("{prefix}_checks"), &rows);
        self.host_calls(&prefix, &exported.hosts)?;
        let (params, inputs, buffers) = (signature.params, signature.inputs, specs.len());
        _ = writeln!(
            self.text,
            "static const struct oxy_kernel {prefix}_kernel = {{\n  {symbols}_bounds, {symbols}_body, \
             {prefix}_host, {prefix}_checks, {prefix}_specs, {params}, {inputs}, {buffers}}};"
        );
        let words = signature.buffers.iter().map(|spec| 4 * spec.strides.len() + 1).sum();
        self.call(variant, buffers, words);
        Ok(())
    }

    fn call(&mut self, variant: &Variant, buffers: usize, words: usize) {
        let (prefix, exported, mut lines) = (variant.prefix(), &variant.exported, String::new());
        for (place, image) in exported.inputs.iter().enumerate() {
            if let Some(buffer) = image.get().filter(|_| image.is_embedded()) {
                self.embed(&format!("{prefix}_buffer{place}"), &buffer);
                _ = writeln!(lines, "  oxy_buffers[{place}] = &{prefix}_buffer{place};");
            }
        }
        for (index, slot) in variant.slots.iter().enumerate() {
            let given = format!("oxy_given[{index}]");
            _ = match slot.role {
                Role::UserContext => {
                    writeln!(lines, "  oxy_state.user_context = *(void **){given};")
                }
                Role::Param(Some(place)) => {
                    writeln!(lines, "  oxy_args[{place}] = {};", bits_at(&given, slot.ty))
                }
                Role::Input(Some(place)) | Role::Output(place) => {
                    writeln!(lines, "  oxy_buffers[{place}] = (struct halide_buffer_t *){given};")
                }
                Role::Param(None) | Role::Input(None) => Ok(()),
            };
        }
        let args = exported.params.len() + words;
        _ = write!(
            self.text,
            "\nstatic int {prefix}_call(void **oxy_given) {{\n  struct oxy_call oxy_state;\n  \
             struct halide_buffer_t *oxy_buffers[{buffers}];\n  uint64_t oxy_args[{args}];\n  \
             int64_t oxy_regions[{words}], oxy_strides[{words}];\n  oxy_state.user_context = NULL;\n\
             {lines}  return oxy_run(&oxy_state, &{prefix}_kernel, oxy_buffers, oxy_args, \
             oxy_regions, oxy_strides);\n}}\n\n"
        );
    }

    fn embed(&mut self, name: &str, buffer: &AnyBuffer) {
        let (ty, mut values, mut stride) = (buffer.ty(), Vec::new(), 1);
        buffer.for_each_point(|point| values.extend(buffer.get_raw(point)));
        let data = self.numbers(ty.bytes(), &values);
        let dim = |dim: &crate::Dim| {
            let text = format!("{{{}, {}, {stride}, 0}}", dim.min, dim.extent);
            stride *= i64::from(dim.extent);
            text
        };
        // A spare one stands in at rank 0.
        let dims: Vec<_> = buffer.dims().iter().map(dim).chain(["{0, 0, 0, 0}".into()]).collect();
        self.text += &array("halide_dimension_t", &format!("{name}_dims"), &dims);
        let (code, bits, rank) = (type_code(ty), ty.bits(), buffer.rank());
        _ = writeln!(
            self.text,
            "static struct halide_buffer_t {name} = {{\n  0, NULL, (uint8_t *){data}, 0, \
             {{{code}, {bits}, 1}}, {rank}, {name}_dims, NULL}};"
        );
    }

    fn host_calls(&mut self, prefix: &str, hosts: &[Host]) -> Result<()> {
        let mut cases = String::new();
        for (id, host) in hosts.iter().enumerate() {
            let failure = |code, text| {
                format!(
                    "oxy_record(oxy_state, halide_error_code_{code}, {text}, oxy_words); return -1;"
                )
            };
            let body = match host {
                Host::Print(line) => {
                    format!("oxy_print(oxy_state, {}, oxy_words);", form(&line.template()))
                }
                Host::Require(text) => failure("requirement_failed", message(text.failure())),
                Host::Call(function) => self.extern_call(function.name(), function.signature())?,
                Host::Stage(stage) => {
                    let name = &stage.name;
                    self.import(name, format!("int32_t {name}(const uint64_t *, size_t);"))?;
                    let call = format!("{name}(oxy_words, (size_t)oxy_count)");
                    format!("return oxy_check_stage(oxy_state, \"{name}\", {call});")
                }
                // Every look-up misses.
                Host::MemoLookup(_) | Host::MemoInsert(_) => continue,
                Host::Trace(_) | Host::Dump(_) => unreachable!("`Variant::new` refuses these"),
            };
            _ = writeln!(cases, "  if (oxy_id == {id}) {{ {body} }}");
        }
        _ = write!(
            self.text,
            "\nstatic int32_t {prefix}_host(struct oxy_call *oxy_state, int32_t oxy_id, \
             const uint64_t *oxy_words, int32_t oxy_count, uint64_t *oxy_result) {{\n  \
             (void)oxy_state;\n  (void)oxy_id;\n  (void)oxy_words;\n  (void)oxy_count;\n  \
             *oxy_result = 0;\n{cases}  return 0;\n}}\n\n"
        );
        Ok(())
    }

    fn extern_call(&mut self, name: &str, (args, result): (&[Type], Type)) -> Result<String> {
        let types: Vec<_> = args.iter().map(|&ty| c_type(ty)).collect();
        let list = if args.is_empty() { "void".to_owned() } else { types.join(", ") };
        self.import(name, format!("{} {name}({list});", c_type(result)))?;
        let local = |(i, ty)| {
            format!("{ty} oxy_arg{i}; oxy_assign(&oxy_arg{i}, sizeof({ty}), oxy_words[{i}]); ")
        };
        let locals: String = types.iter().enumerate().map(local).collect();
        let passed: Vec<_> = (0..args.len()).map(|i| format!("oxy_arg{i}")).collect();
        let (ty, bits) = (c_type(result), bits_at("&oxy_value", result));
        Ok(format!("{locals}{ty} oxy_value = {name}({}); *oxy_result = {bits};", passed.join(", ")))
    }

    fn import(&mut self, name: &str, declaration: String) -> Result<()> {
        check_import(name)?;
        let is_own = matches!(name.strip_prefix(self.name), Some("" | "_argv" | "_metadata"));
        match self.imports.insert(name.to_owned(), declaration.clone()) {
            None if !is_own => _ = writeln!(self.text, "{declaration}"),
            Some(known) if known == declaration => {}
            _ => {
                refuse!(Argument, "two functions of the library `{}` are called `{name}`", self.name;
                "rename the extern function or stage")
            }
        }
        Ok(())
    }
}
