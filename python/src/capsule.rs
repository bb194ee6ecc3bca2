//! DLPack's capsules, in both directions: version 1, and the layout before versions.

use pyo3::ffi;
use pyo3::prelude::*;
use std::ffi::{CStr, c_void};

pub const CPU: i32 = 1;
pub const CUDA: i32 = 2;
pub const READ_ONLY: u64 = 1;

/// The code of a kind of number, and its bits.
pub type Element = [u8; 2];

#[repr(C)]
#[derive(Clone, Copy)]
struct Tensor {
    data: *mut u8,
    device: [i32; 2],
    rank: i32,
    element: Element,
    lanes: u16,
    shape: *const i64,
    strides: *const i64,
    byte_offset: u64,
}

#[repr(C)]
struct Unversioned {
    tensor: Tensor,
    context: *mut c_void,
    deleter: Option<unsafe extern "C" fn(*mut Self)>,
}

#[repr(C)]
struct Versioned {
    version: [u32; 2],
    context: *mut c_void,
    deleter: Option<unsafe extern "C" fn(*mut Self)>,
    flags: u64,
    tensor: Tensor,
}

/// A tensor, and how to give it back.
trait Managed: Sized + 'static {
    /// The capsule's name before and after a consumer has taken it.
    const NAMES: [&CStr; 2];

    fn new(tensor: Tensor, flags: u64) -> Self;
    /// The tensor and its flags, if we know this version.
    fn contents(&self) -> Option<(Tensor, u64)>;
    fn deleter(&self) -> Option<unsafe extern "C" fn(*mut Self)>;
}

impl Managed for Unversioned {
    const NAMES: [&CStr; 2] = [c"dltensor", c"used_dltensor"];

    fn new(tensor: Tensor, _flags: u64) -> Self {
        Unversioned { tensor, context: std::ptr::null_mut(), deleter: Some(delete::<Self>) }
    }

    fn contents(&self) -> Option<(Tensor, u64)> {
        Some((self.tensor, 0))
    }

    fn deleter(&self) -> Option<unsafe extern "C" fn(*mut Self)> {
        self.deleter
    }
}

impl Managed for Versioned {
    const NAMES: [&CStr; 2] = [c"dltensor_versioned", c"used_dltensor_versioned"];

    fn new(tensor: Tensor, flags: u64) -> Self {
        let (context, deleter) = (std::ptr::null_mut(), Some(delete::<Self> as _));
        Versioned { version: [1, 0], context, deleter, flags, tensor }
    }

    fn contents(&self) -> Option<(Tensor, u64)> {
        (self.version[0] == 1).then_some((self.tensor, self.flags))
    }

    fn deleter(&self) -> Option<unsafe extern "C" fn(*mut Self)> {
        self.deleter
    }
}

/// A producer's tensor, which is ours to give back.
struct Owner<M: Managed>(*mut M);

// SAFETY: DLPack lets any thread call the deleter, and nothing else touches the tensor.
unsafe impl<M: Managed> Send for Owner<M> {}
// SAFETY: as above.
unsafe impl<M: Managed> Sync for Owner<M> {}

impl<M: Managed> Drop for Owner<M> {
    fn drop(&mut self) {
        // SAFETY: the tensor lives until its deleter is called, which happens only here.
        unsafe { (*self.0).deleter().map(|deleter| deleter(self.0)) };
    }
}

/// # Safety
/// `capsule` is a live object, and we are attached.
unsafe fn unclaimed<M: Managed>(capsule: *mut ffi::PyObject) -> Option<*mut M> {
    let name = M::NAMES[0].as_ptr();
    // SAFETY: the caller's promise.
    unsafe {
        (ffi::PyCapsule_IsValid(capsule, name) != 0)
            .then(|| ffi::PyCapsule_GetPointer(capsule, name).cast())
    }
}

/// Why a capsule could not be taken.
pub enum Unusable {
    NotACapsule,
    UnknownVersion,
}

/// A producer's tensor, whose elements live as long as this.
pub struct Taken {
    tensor: Tensor,
    flags: u64,
    _owner: Box<dyn Send + Sync>,
}

// SAFETY: the tensor's pointers are only read, and lead into what the owner keeps alive.
unsafe impl Send for Taken {}
// SAFETY: as above.
unsafe impl Sync for Taken {}

impl Taken {
    pub fn new(capsule: &Bound<'_, PyAny>) -> Result<Taken, Unusable> {
        let taken = take::<Versioned>(capsule).or_else(|| take::<Unversioned>(capsule));
        taken.ok_or(Unusable::NotACapsule)?
    }

    /// Its kind and its number.
    pub fn device(&self) -> [i32; 2] {
        self.tensor.device
    }

    pub fn holds(&self, element: Element) -> bool {
        self.tensor.lanes == 1 && self.tensor.element == element
    }

    pub fn is_writable(&self) -> bool {
        self.flags & READ_ONLY == 0
    }

    pub fn first(&self) -> *mut u8 {
        self.tensor.data.wrapping_add(self.tensor.byte_offset as usize)
    }

    /// Each length, with its stride in elements unless the tensor is dense.
    pub fn axes(&self) -> impl DoubleEndedIterator<Item = (i64, Option<i64>)> + ExactSizeIterator {
        let Tensor { rank, shape, strides, .. } = self.tensor;
        // SAFETY: the shape has `rank` entries, as do the strides if any, and `self` keeps them.
        let axis = move |index| unsafe {
            (*shape.add(index), (!strides.is_null()).then(|| *strides.add(index)))
        };
        (0..rank.max(0) as usize).map(axis)
    }
}

fn take<M: Managed>(capsule: &Bound<'_, PyAny>) -> Option<Result<Taken, Unusable>> {
    // SAFETY: `capsule` is bound, and one of this name holds an `M`. Renaming it leaves that to us.
    let (contents, owner) = unsafe {
        let managed = unclaimed::<M>(capsule.as_ptr())?;
        ffi::PyCapsule_SetName(capsule.as_ptr(), M::NAMES[1].as_ptr());
        ((*managed).contents(), Owner(managed))
    };
    let taken = |(tensor, flags)| Taken { tensor, flags, _owner: Box::new(owner) };
    Some(contents.map(taken).ok_or(Unusable::UnknownVersion))
}

/// One of our tensors, before it is in a capsule.
pub struct Offer {
    pub first: *mut u8,
    pub device: [i32; 2],
    pub element: Element,
    pub shape: Vec<i64>,
    /// In elements.
    pub strides: Vec<i64>,
    pub flags: u64,
    /// What keeps the elements alive.
    pub _owner: Box<dyn Send>,
}

impl Offer {
    /// Without a version, the flags are lost.
    pub fn into_capsule(self, py: Python<'_>, is_versioned: bool) -> PyResult<Bound<'_, PyAny>> {
        if is_versioned { give::<Versioned>(py, self) } else { give::<Unversioned>(py, self) }
    }
}

/// A pointer to `managed` is one to the whole.
#[repr(C)]
struct Given<M> {
    managed: M,
    _offer: Offer,
}

unsafe extern "C" fn delete<M>(managed: *mut M) {
    // SAFETY: `give` boxed this, and a deleter is called once.
    drop(unsafe { Box::from_raw(managed.cast::<Given<M>>()) });
}

unsafe extern "C" fn destroy_capsule<M: Managed>(capsule: *mut ffi::PyObject) {
    // SAFETY: Python passes one of `give`'s capsules. Under its first name it still owns the tensor.
    unsafe { unclaimed::<M>(capsule).map(|managed| delete(managed)) };
}

fn give<M: Managed>(py: Python<'_>, offer: Offer) -> PyResult<Bound<'_, PyAny>> {
    let tensor = Tensor {
        data: offer.first,
        device: offer.device,
        rank: offer.shape.len() as i32,
        element: offer.element,
        lanes: 1,
        shape: offer.shape.as_ptr(),
        strides: offer.strides.as_ptr(),
        byte_offset: 0,
    };
    let given =
        Box::into_raw(Box::new(Given { managed: M::new(tensor, offer.flags), _offer: offer }));
    // SAFETY: the name is static, and the result is a new reference or null with an error set.
    unsafe {
        let capsule =
            ffi::PyCapsule_New(given.cast(), M::NAMES[0].as_ptr(), Some(destroy_capsule::<M>));
        Bound::from_owned_ptr_or_err(py, capsule)
    }
}
