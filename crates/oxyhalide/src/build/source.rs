//! Writes the Rust module: a typed function for each pipeline.

use super::names::{self, Role, RustArgument};
use super::objects::Object;
use super::tables::Tables;
use super::{Entry, Kernels};
use crate::{Result, Type};
use oxyhalide_runtime::internal::linked::VERSION;
use std::fmt::Write;

/// `objects` has one for each variant of each function, in order.
pub(super) fn module(kernels: &Kernels, library: &str, objects: &[Object]) -> Result<String> {
    let (mut text, mut objects) = (String::new(), objects.iter());
    _ = writeln!(
        text,
        "// Written by oxyhalide {VERSION}. Change the build script, not this file."
    );
    _ = writeln!(
        text,
        "const _: () = ::oxyhalide_runtime::internal::linked::check_version({VERSION:?});"
    );
    for entry in &kernels.functions {
        let mut tables = Tables::new(kernels, library);
        for (variant, object) in entry.variants.iter().zip(&mut objects) {
            tables.add(variant, object)?;
        }
        text += &function(entry, &tables.finish());
    }
    Ok(text)
}

fn rust_type(ty: Type) -> String {
    match ty {
        Type::Handle => "::oxyhalide_runtime::Handle".to_owned(),
        Type::F16 | Type::BF16 => format!("::oxyhalide_runtime::internal::half::{ty}"),
        _ => format!("::core::primitive::{ty}"),
    }
}

fn function(entry: &Entry, tables: &str) -> String {
    let (mut doc, mut parameters) = (entry.variants[0].function.doc.clone(), String::new());
    let (mut scalars, mut buffers) = (String::new(), String::new());
    let has_device = entry.variants[0].target.gpu().is_some();
    if has_device {
        parameters += "    _device: &::oxyhalide_runtime::device::Device,\n";
    }
    let device = if has_device {
        "::core::option::Option::Some(_device)"
    } else {
        "::core::option::Option::None"
    };
    doc += if doc.is_empty() { "A pipeline compiled by oxyhalide.\n" } else { "\n" };
    for RustArgument { name, ty, role } in names::arguments(&entry.variants[0]) {
        let (element, runtime) = (rust_type(ty), "::oxyhalide_runtime");
        let (borrow, storage, verb, rank) = match role {
            Role::Input(rank) => ("&", "Storage", "read", rank),
            Role::Output(rank) => ("&mut ", "StorageMut", "written", rank),
            Role::Scalar => {
                _ = writeln!(parameters, "    r#{name}: {element},");
                _ = write!(scalars, "{runtime}::Element::to_raw(r#{name}), ");
                continue;
            }
        };
        let buffer = format!("{runtime}::Buffer<{element}, impl {runtime}::{storage}>");
        _ = writeln!(parameters, "    r#{name}: {borrow}{buffer},");
        _ = write!(buffers, "{runtime}::internal::Raw::from(&*r#{name}), ");
        _ = write!(
            doc,
            "\n- `{name}` is {verb}, and has {}.",
            crate::error::count(rank, "dimension")
        );
    }
    let name = &entry.name;
    format!(
        "
#[doc = {doc:?}]
#[allow(dead_code, non_snake_case, unreachable_pub, unsafe_code, unused_imports, unused_qualifications)]
#[allow(clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction)]
pub fn r#{name}(
{parameters}) -> ::core::result::Result<(), ::oxyhalide_runtime::KernelError> {{
    mod compiled {{
{tables}    }}
    // SAFETY: the compiler wrote the tables with the code, and the outputs are borrowed exclusively.
    unsafe {{ compiled::FUNCTION.call({device}, &[{scalars}], &[{buffers}]) }}
}}
"
    )
}
