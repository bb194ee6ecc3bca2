//! `debug_to_file`: checks that a format can hold a function, and writes its values.

use super::formats::{Array, Format};
use crate::error::refuse;
use crate::expr::typing::unsigned;
use crate::saved::replace_file;
use crate::{AnyView, Dim, Error, ErrorKind, Func, Location, Result, Type};
use std::path::{Path, PathBuf};

/// A request to write a function, which may have no definition yet.
#[derive(Clone)]
pub(crate) struct Dump {
    pub path: PathBuf,
    pub at: Location,
    format: Format,
}

/// One that can be met.
pub(crate) struct Dumper {
    dump: Dump,
    name: String,
    ty: Type,
}

impl Dump {
    pub fn new(path: &Path) -> Result<Dump> {
        let Some(format) = Format::of(path) else {
            refuse!(Argument, "the name {path:?} does not say which format to write";
                "end it in .npy, .tmp, .mat, .tif or .tiff");
        };
        Ok(Dump { path: path.to_owned(), at: Location::caller(), format })
    }

    pub fn for_func(&self, func: &Func) -> Result<Dumper> {
        self.at.scope(|| {
            let (name, path) = (func.name().to_owned(), self.path.display());
            let &[ty] = func.types() else {
                refuse!(Rank, "`{name}` is a tuple, which {path} cannot hold";
                    "write a function that reads one of its elements");
            };
            if !self.format.holds(ty) {
                refuse!(Type, "`{name}` is {ty}, which {path} cannot hold";
                    "write a function that casts it");
            }
            if func.rank() > self.format.max_rank() {
                refuse!(Rank, "`{name}` has {} dimensions, and {path} can hold {}", func.rank(),
                    self.format.max_rank(); "write a .npy file");
            }
            Ok(Dumper { dump: self.clone(), name, ty })
        })
    }
}

impl Dumper {
    pub fn name(&self) -> &str {
        &self.name
    }

    /// # Safety
    ///
    /// `args` describes a buffer of the function's type, as for an extern stage.
    pub unsafe fn write(&self, args: &[u64]) -> Result<()> {
        let (Dump { path, at, format }, ty) = (&self.dump, self.ty);
        let dim = |fields: &[u64]| Dim::new(fields[0] as i32, fields[1] as i32, fields[2] as i64);
        let dims: Vec<Dim> = args[1..].chunks(3).map(dim).collect();
        let first = std::ptr::with_exposed_provenance::<u8>(args[0] as usize);
        // SAFETY: our caller's promise, and any bits are an unsigned integer.
        let view = unsafe { AnyView::from_raw_parts(first, unsigned(ty), &dims) }?;
        let mut data = Vec::with_capacity(view.len() * ty.bytes());
        view.for_each_point(|point| {
            data.extend_from_slice(&view.get_raw(point).unwrap_or(0).to_le_bytes()[..ty.bytes()]);
        });
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let array = Array { name: &stem, ty, extents: &view.extents(), data };
        let written = match format.encode(array) {
            Some(file) => replace_file(path, file),
            None => {
                let message = format!("`{}` is too large for {}", self.name, path.display());
                Err(Error::new(ErrorKind::Limit, message).help("write a .npy file"))
            }
        };
        written.map_err(|error| error.at(at.clone()))
    }
}
