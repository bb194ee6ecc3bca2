//! `oxy compile`.

use crate::Outcome;
use clap::{Args, ValueEnum};
use oxyhalide::{FileKind, Target};
use oxyhalide_catalog::Error;
use std::io::Write;
use std::path::PathBuf;

#[derive(Args)]
pub struct Compile {
    /// One of the twelve pipelines, or the path of a saved one, such as blur.oxy
    name: String,
    /// The folder to write into; NAME.h is always among a library's files
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// What to compile for, such as arm-64-android; of several, a call runs the best that it can
    #[arg(long, value_name = "T", value_delimiter = ',', default_value = "host")]
    target: Vec<String>,
    /// The kinds of file to write
    #[arg(long, value_name = "KIND", value_delimiter = ',', default_value = "static")]
    emit: Vec<Kind>,
    /// Change a setting that is compiled in, or the default of one that is an argument
    #[arg(long = "set", value_name = "KEY=VALUE")]
    settings: Vec<String>,
}

/// The other names are Halide's.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
enum Kind {
    #[value(aliases = ["h", "c_header"])]
    Header,
    #[value(aliases = ["a", "static_library"])]
    Static,
    #[value(alias = "o")]
    Object,
    Shared,
    Assembly,
    #[value(alias = "llvm_assembly")]
    Llvm,
    Bitcode,
    Stmt,
    /// The page of `oxy explain`
    #[value(alias = "stmt_html")]
    Html,
    #[value(alias = "c_source")]
    C,
    /// The GPU kernels alone, as PTX or OpenCL C
    Device,
}

impl Kind {
    fn of_library(self) -> Option<FileKind> {
        Some(match self {
            Kind::Header => FileKind::Header,
            Kind::Static => FileKind::StaticLibrary,
            Kind::Object => FileKind::Object,
            Kind::Shared => FileKind::SharedLibrary,
            Kind::Assembly => FileKind::Assembly,
            Kind::Llvm => FileKind::LlvmIr,
            Kind::Bitcode => FileKind::Bitcode,
            Kind::Stmt => FileKind::Statements,
            Kind::Html => FileKind::Html,
            Kind::C => FileKind::PortableC,
            Kind::Device => return None,
        })
    }
}

pub fn compile(arguments: Compile, out: &mut impl Write) -> Outcome {
    let Compile { name, output, target, mut emit, settings } = arguments;
    let targets = target.iter().map(|text| text.parse::<Target>().map_err(Error::from));
    let targets = targets.collect::<Result<Vec<_>, _>>()?;
    if emit == [Kind::Device] {
        for target in &targets {
            let path = oxyhalide_catalog::write_device_code(&name, &settings, target, &output)?;
            writeln!(out, "{}", path.display())?;
        }
        return Ok(());
    }
    if emit.contains(&Kind::Device) || targets.iter().any(|target| target.gpu().is_some()) {
        return Err("a library for C is for processors; for a GPU's kernels, use --target cuda or opencl with only --emit device".into());
    }
    let library = oxyhalide_catalog::library(&name, &settings, &targets)?;
    emit.push(Kind::Header);
    emit.sort();
    emit.dedup();
    let kinds: Vec<FileKind> = emit.into_iter().filter_map(Kind::of_library).collect();
    for path in library.write(output, &kinds).map_err(Error::from)? {
        writeln!(out, "{}", path.display())?;
    }
    Ok(())
}
