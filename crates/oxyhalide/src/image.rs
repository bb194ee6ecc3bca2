//! Input buffers.

use crate::error::{count, refuse};
use crate::shape::{Image, Role, shape_methods};
use crate::shared::lock;
use crate::{AnyBuffer, Expr, List, Result, Source, Type};
use std::sync::Arc;

/// A buffer that each call of a compiled pipeline supplies, or one embedded in the algorithm.
/// Clones are the same image.
#[derive(Clone)]
pub struct ImageParam(pub(crate) Image);

shape_methods!(ImageParam);

impl ImageParam {
    /// An input with elements of this type and this many dimensions.
    #[track_caller]
    pub fn new(name: &str, ty: Type, rank: usize) -> ImageParam {
        ImageParam(Image::new(name, ty, rank, Role::Input))
    }

    /// A buffer that is part of the algorithm, such as a table. Calls do not pass it, and its
    /// shape is known when compiling.
    #[track_caller]
    pub fn embed(name: &str, buffer: impl Into<AnyBuffer>) -> ImageParam {
        ImageParam::embed_shared(name, Arc::new(buffer.into()))
    }

    /// As [`ImageParam::embed`], for a buffer that others hold too.
    #[track_caller]
    #[doc(hidden)]
    pub fn embed_shared(name: &str, buffer: Arc<AnyBuffer>) -> ImageParam {
        let image = Image::new(name, buffer.ty(), buffer.rank(), Role::Embedded);
        for (index, dim) in buffer.dims().iter().enumerate() {
            image.dim(index).set_bounds(dim.min, dim.extent);
        }
        *lock(&image.0.buffer) = Some(buffer);
        ImageParam(image)
    }

    /// Whether this was made by [`ImageParam::embed`].
    pub fn is_embedded(&self) -> bool {
        self.0.0.role == Role::Embedded
    }

    /// The element at these coordinates.
    #[track_caller]
    pub fn at(&self, coordinates: impl List<Expr>) -> Expr {
        Source::from(self).at(coordinates)
    }

    /// Sets the buffer that calls use when they give none.
    #[track_caller]
    pub fn set(&self, buffer: impl Into<AnyBuffer>) -> Result<()> {
        self.set_shared(Some(Arc::new(buffer.into())))
    }

    /// As [`ImageParam::set`], for a buffer that others hold too. `None` unsets it.
    #[track_caller]
    pub fn set_shared(&self, buffer: Option<Arc<AnyBuffer>>) -> Result<()> {
        let name = self.name();
        if self.is_embedded() {
            refuse!(Argument, "`{name}` is embedded in the algorithm, so it cannot be set";
                "declare it with `ImageParam::new`");
        }
        if let Some(buffer) = &buffer {
            if buffer.ty() != self.ty() {
                refuse!(Type, "`{name}` holds {}, but the buffer holds {}", self.ty(), buffer.ty();
                    "convert the buffer, or declare `{name}` as {}", buffer.ty());
            }
            if buffer.rank() != self.rank() {
                refuse!(Rank, "`{name}` has {}, but the buffer has {}",
                    count(self.rank(), "dimension"), buffer.rank();
                    "`slice` or `embed` a dimension of the buffer");
            }
        }
        *lock(&self.0.0.buffer) = buffer;
        Ok(())
    }

    /// The buffer that was last set, or is embedded.
    pub fn get(&self) -> Option<Arc<AnyBuffer>> {
        lock(&self.0.0.buffer).clone()
    }
}
