//! Writes what the runtime needs to know about a function's variants, as Rust constants.

use super::objects::Object;
use super::{Kernels, LEVELS, Variant, id, names};
use crate::compile::device::manifest;
use crate::compile::signature;
use crate::compile::template::{Piece, Template};
use crate::host::Host;
use crate::{AnyBuffer, Argument, Result};
use oxyhalide_runtime::internal::{DeviceBuffer, DeviceKernel, Manifest};
use rustc_hash::FxHashMap;
use std::fmt::Write;

pub(super) struct Tables<'a> {
    kernels: &'a Kernels,
    library: &'a str,
    items: String,
    variants: Vec<String>,
    /// The name of each static by its value, because variants share most of them.
    statics: FxHashMap<String, String>,
}

fn list(items: impl IntoIterator<Item = String>) -> String {
    format!("&[{}]", items.into_iter().collect::<Vec<_>>().join(", "))
}

fn pieces(pieces: &[Piece]) -> String {
    list(pieces.iter().map(|piece| match piece {
        Piece::Text(text) => format!("Text({text:?})"),
        Piece::Value(index, ty) => format!("Value({index}, Type::{ty:?})"),
        Piece::Fixed(index, ty) => format!("Fixed({index}, Type::{ty:?})"),
        Piece::End(index) => format!("End({index})"),
        Piece::Param(index, ty) => format!("Param({index}, Type::{ty:?})"),
    }))
}

impl<'a> Tables<'a> {
    pub fn new(kernels: &'a Kernels, library: &'a str) -> Tables<'a> {
        let (items, variants, statics) = Default::default();
        Tables { kernels, library, items, variants, statics }
    }

    pub fn finish(self) -> String {
        let (items, variants) = (self.items, list(self.variants.into_iter().rev()));
        format!(
            "use ::oxyhalide_runtime::internal::linked::{{Piece::*, *}};
use ::oxyhalide_runtime::internal::Code;
use ::oxyhalide_runtime::{{Dim, ErrorKind, Type}};
{items}pub static FUNCTION: Function = Function::new({variants});
"
        )
    }

    pub fn add(&mut self, variant: &Variant, object: &Object) -> Result<()> {
        let (exported, number) = (&variant.exported, self.variants.len());
        let [bounds, body] = [0, 1].map(|index| &object.member.symbols[index]);
        let pointer = "*const ::core::ffi::c_void";
        _ = writeln!(
            self.items,
            "#[link(name = {:?}, kind = \"static\")]
unsafe extern \"C\" {{
    #[link_name = {bounds:?}]
    fn bounds_{number}(context: {pointer}, args: *const u64, regions: *mut i64) -> i32;
    #[link_name = {body:?}]
    fn body_{number}(context: {pointer}, args: *const u64) -> i32;
}}",
            self.library
        );
        let isa = variant.target.cpu().isa;
        let level = LEVELS.iter().find(|level| level.1 == isa).map_or("", |level| level.0);
        let features = isa.rust_features().iter().filter(|_| number > 0);
        let tests: String =
            features.map(|f| format!(" && ::std::is_x86_feature_detected!({f:?})")).collect();
        let scalars = variant.function.inputs.iter().filter(|i| matches!(i, Argument::Param(_)));
        let params = list(exported.params.iter().map(|param| place(scalars.clone(), param.id())));
        let buffers = self.buffers(variant)?;
        let checks = object.checks.iter().map(|&check| self.failure(Template::of(check, exported)));
        let checks = list(checks);
        let hosts = list(exported.hosts.iter().map(|host| self.host(host, &exported.hosts)));
        let kernels = match variant.target.gpu() {
            Some(backend) => self.kernels(manifest(object.device.clone(), backend, exported))?,
            None => "None".to_owned(),
        };
        self.variants.push(format!(
            "Variant {{
    level: {level:?},
    runs_here: || true{tests},
    code: Code::linked(bounds_{number}, body_{number}),
    params: {params},
    buffers: {buffers},
    inputs: {},
    checks: {checks},
    hosts: {hosts},
    kernels: {kernels},
}}",
            exported.inputs.len()
        ));
        Ok(())
    }

    fn kernels(&mut self, manifest: Manifest) -> Result<String> {
        let Manifest { backend, text, kernels, buffers, needs, log_records, record_words } =
            manifest;
        let file = format!("{}.{}", names::digest(text.as_bytes()), backend.name());
        self.kernels.write_file(&file, text.as_bytes())?;
        let kernels = list(kernels.iter().map(|DeviceKernel { name, threads, memories, has_table }| {
            format!("DeviceKernel {{ name: {name:?}.into(), threads: {threads}, memories: {memories:?}.into(), has_table: {has_table} }}")
        }));
        let buffers = list(buffers.iter().map(|DeviceBuffer { name, is_overwritten }| {
            format!("DeviceBuffer {{ name: {name:?}.into(), is_overwritten: {is_overwritten} }}")
        }));
        Ok(format!(
            "Some((Backend::{backend:?}, || Manifest {{
        backend: Backend::{backend:?},
        text: ::core::include_str!({file:?}).into(),
        kernels: ({kernels}).into(),
        buffers: ({buffers}).into(),
        needs: {needs:?},
        log_records: {log_records},
        record_words: {record_words},
    }}))"
        ))
    }

    fn shared(&mut self, ty: &str, value: String) -> String {
        let name = format!("S{}", self.statics.len());
        let name = self.statics.entry(value).or_insert_with_key(|value| {
            _ = writeln!(self.items, "static {name}: {ty} = {value};");
            name
        });
        format!("&{name}")
    }

    fn failure(&mut self, Template { kind, at, mut message, help }: Template) -> String {
        message.splice(..0, at.map(|at| Piece::Text(format!("{at}: "))));
        let (message, help) = (pieces(&message), pieces(&help));
        self.shared("Failure", format!("Failure(ErrorKind::{kind:?}, {message}, {help})"))
    }

    fn host(&mut self, host: &Host, all: &[Host]) -> String {
        match host {
            Host::Print(message) => format!("Host::Print({})", pieces(&message.template())),
            Host::Require(message) => format!("Host::Fail({})", self.failure(message.failure())),
            Host::MemoLookup(func) => {
                let types = list(func.types.iter().map(|ty| format!("Type::{ty:?}")));
                format!("Host::MemoLookup({types}, {})", func.rank)
            }
            Host::MemoInsert(func) => {
                let is_lookup =
                    |other: &Host| matches!(other, Host::MemoLookup(f) if f.func == func.func);
                format!("Host::MemoInsert({})", all.iter().take_while(|h| !is_lookup(h)).count())
            }
            Host::Call(_) | Host::Stage(_) | Host::Trace(_) | Host::Dump(_) => {
                unreachable!("`Kernels::add` refuses these")
            }
        }
    }

    fn buffers(&mut self, variant: &Variant) -> Result<String> {
        let exported = &variant.exported;
        let images = variant.function.inputs.iter().filter(|i| matches!(i, Argument::Image(_)));
        let specs = signature(exported).buffers.into_iter().zip(exported.program.images());
        let mut slots = Vec::new();
        for (index, (spec, image)) in specs.enumerate() {
            let memory = match exported.inputs.get(index) {
                Some(input) => match input.get().filter(|_| input.is_embedded()) {
                    Some(buffer) => self.embed(&buffer)?,
                    None => format!("Given({})", place(images.clone(), input.id())),
                },
                None => {
                    format!("Given({})", images.clone().count() + index - exported.inputs.len())
                }
            };
            slots.push(format!(
                "Slot {{ name: {:?}, ty: Type::{:?}, strides: &{:?}, same_shape_as: {:?}, \
                 memory: Memory::{memory} }}",
                image.name, spec.ty, spec.strides, spec.same_shape_as
            ));
        }
        Ok(list(slots))
    }

    /// Every target is little-endian.
    fn embed(&mut self, buffer: &AnyBuffer) -> Result<String> {
        let (dense, mut bytes) = (buffer.to_buffer()?, Vec::new());
        dense.for_each_point(|point| {
            bytes.extend(&dense.get_raw(point).unwrap_or(0).to_le_bytes()[..dense.ty().bytes()]);
        });
        let file = format!("{}.bin", names::digest(&bytes));
        self.kernels.write_file(&file, &bytes)?;
        let ty = format!("Aligned<[u8; {}]>", bytes.len());
        let data = self.shared(&ty, format!("Aligned(*::core::include_bytes!({file:?}))"));
        let dims = list(dense.dims().iter().map(|dim| format!("{dim:?}")));
        Ok(format!("Embedded({data}, {dims})"))
    }
}

/// Where the handle with this id is among `inputs`.
fn place<'a>(inputs: impl Iterator<Item = &'a Argument>, handle: u64) -> String {
    inputs.take_while(|input| id(input) != handle).count().to_string()
}
