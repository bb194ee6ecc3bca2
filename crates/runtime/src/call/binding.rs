//! Which of the host's memory stands behind a buffer that a device uses.

use super::padding::PaddedCopy;
use crate::buffer::raw::{Dims, Raw, offset_span};
use crate::device::mirror::Mirror;
use crate::device::session::Binding;
use crate::{Dim, Type};

/// The mirror of a buffer whose values may stay on a device after the call.
///
/// # Safety
/// The buffer that `buffer` came from is still borrowed.
pub(super) unsafe fn lasting_mirror(buffer: &Raw) -> Option<&Mirror> {
    // SAFETY: a mirror lives as long as its buffer.
    unsafe { buffer.mirror.as_ref() }.filter(|mirror| !mirror.is_exposed())
}

pub(super) fn of_copy(copy: &PaddedCopy, origin: u64, is_output: bool) -> Binding {
    let ((start, bytes), element_bytes) = (copy.range(), copy.given.ty.bytes());
    Binding {
        mirror: std::ptr::null(),
        start,
        bytes,
        origin,
        element_bytes,
        is_output,
        is_whole: false,
    }
}

/// All of an owned buffer's memory, or as much of borrowed memory as the call touches.
pub(super) fn in_place(
    buffer: &Raw,
    mirror: Option<&Mirror>,
    touched: impl Iterator<Item = (i64, i64)>,
    origin: u64,
    is_output: bool,
) -> Binding {
    let (mut corner, mut dims, element_bytes) = (buffer.first, Dims::new(), buffer.ty.bytes());
    for ((min, max), &dim) in touched.zip(&buffer.dims) {
        corner = buffer.step(corner, dim, min - i64::from(dim.min));
        dims.push(Dim::new(min as i32, (max - min + 1) as i32, dim.stride));
    }
    let (low, high) = offset_span(&dims).unwrap_or((0, -1));
    let part = (
        corner.wrapping_offset(low as isize * element_bytes as isize),
        (high - low + 1) as usize * element_bytes,
    );
    let (start, bytes) = mirror.map_or(part, |mirror| (mirror.start, mirror.bytes()));
    // After a failure an output may hold anything, which a `bool` must not.
    let is_whole = dims == buffer.dims
        && (start, bytes) == part
        && buffer.is_gapless()
        && buffer.ty != Type::Bool;
    let mirror = mirror.map_or(std::ptr::null(), std::ptr::from_ref);
    Binding { mirror, start, bytes, origin, element_bytes, is_output, is_whole }
}
