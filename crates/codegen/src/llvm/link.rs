//! Links objects into this process with ORC.
//!
//! Each pipeline has a JITDylib to itself, so that all can use the same symbol names, and a
//! resource tracker that frees its code. The C interface cannot remove a JITDylib, so an emptied
//! one waits for the next pipeline.

use super::api::{self, Flagged, Ref, Symbol, c_string};
use super::worker::Worker;
use super::{Llvm, LlvmError, failed, lock};
use std::cell::RefCell;
use std::ffi::c_void;
use std::sync::mpsc;

/// Names and addresses of the functions that objects may call.
pub type Imports = fn() -> Vec<(&'static str, usize)>;

pub(super) struct Jit {
    jit: Ref,
    session: Ref,
    idle_dylibs: Vec<Ref>,
    dylib_count: usize,
}

/// Code in this process, which is freed when this is dropped.
pub struct Loaded {
    llvm: &'static Llvm,
    jit: Ref,
    session: Ref,
    dylib: Ref,
    tracker: Ref,
    addresses: Vec<usize>,
}

// SAFETY: a shared reference reaches only the addresses.
unsafe impl Sync for Loaded {}

thread_local! {
    /// Why a link failed. The lookup itself says only that it did.
    static CAUSES: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

impl Llvm {
    /// Links the objects to each other and to `imports`, and finds `exports` in them.
    ///
    /// `imports` is the same in every call. Between objects, symbols must be neither hidden nor
    /// `dso_local`, because the objects may land far apart.
    ///
    /// # Safety
    /// The objects came from `compile`, with this version of LLVM.
    pub unsafe fn load(
        &'static self,
        objects: Vec<Vec<u8>>,
        imports: Imports,
        exports: &'static [&'static str],
    ) -> Result<Loaded, LlvmError> {
        let link = move || {
            let mut loaded = self.empty_dylib(imports)?;
            for object in &objects {
                let buffer = self.api.buffer(object, c"kernel");
                let add = self.api.LLVMOrcLLJITAddObjectFileWithRT;
                // SAFETY: ORC takes over the buffer, and may be used from any thread.
                unsafe { self.api.take_error(add(loaded.jit, loaded.tracker, buffer)) }?;
            }
            let addresses = exports.iter().map(|name| loaded.look_up(name));
            loaded.addresses = addresses.collect::<Result<_, _>>()?;
            Ok(loaded)
        };
        let explain = |error| failed("linking")(CAUSES.take().into_iter().next().unwrap_or(error));
        Worker::start("linking", move || link().map_err(explain)).finish()
    }

    fn empty_dylib(&'static self, imports: Imports) -> Result<Loaded, String> {
        let api = &self.api;
        let mut state = lock(&self.jit);
        let state = match &mut *state {
            Some(state) => state,
            none => none.insert(self.create_jit()?),
        };
        let Jit { jit, session, .. } = *state;
        // SAFETY: the dylib's name is new, and ORC takes over the symbols' names and their unit.
        unsafe {
            let dylib = if let Some(dylib) = state.idle_dylibs.pop() {
                dylib
            } else {
                state.dylib_count += 1;
                let name = c_string(&format!("kernel{}", state.dylib_count));
                let dylib = (api.LLVMOrcExecutionSessionCreateBareJITDylib)(session, name.as_ptr());
                let symbol = |(name, address)| Symbol {
                    name: (api.LLVMOrcLLJITMangleAndIntern)(jit, c_string(name).as_ptr()),
                    address: address as u64,
                    flags: [api::SYMBOL_EXPORTED_AND_CALLABLE, 0],
                };
                let symbols: Vec<_> = imports().into_iter().map(symbol).collect();
                let unit = (api.LLVMOrcAbsoluteSymbols)(symbols.as_ptr(), symbols.len());
                api.take_error((api.LLVMOrcJITDylibDefine)(dylib, unit))?;
                dylib
            };
            let tracker = (api.LLVMOrcJITDylibCreateResourceTracker)(dylib);
            Ok(Loaded { llvm: self, jit, session, dylib, tracker, addresses: Vec::new() })
        }
    }

    fn create_jit(&'static self) -> Result<Jit, String> {
        unsafe extern "C" fn on_error(llvm: *mut c_void, error: Ref) {
            // SAFETY: `llvm` is what is registered below, and the error is ours to consume.
            let cause = unsafe { (*llvm.cast::<Llvm>()).api.take_error(error) }.err();
            _ = CAUSES.try_with(|causes| causes.borrow_mut().extend(cause));
        }
        let (api, mut jit) = (&self.api, Ref::NULL);
        // SAFETY: a null builder asks for the defaults, and `self` lives for ever.
        unsafe {
            api.take_error((api.LLVMOrcCreateLLJIT)(&mut jit, Ref::NULL))?;
            let session = (api.LLVMOrcLLJITGetExecutionSession)(jit);
            let llvm = std::ptr::from_ref(self).cast_mut().cast();
            (api.LLVMOrcExecutionSessionSetErrorReporter)(session, on_error, llvm);
            Ok(Jit { jit, session, idle_dylibs: Vec::new(), dylib_count: 0 })
        }
    }
}

impl Loaded {
    /// The address of each export, in the order that they were asked for.
    pub fn addresses(&self) -> &[usize] {
        &self.addresses
    }

    fn look_up(&self, name: &str) -> Result<usize, String> {
        type Reply = mpsc::Sender<Result<usize, Ref>>;
        unsafe extern "C" fn on_result(
            error: Ref,
            found: *const Symbol,
            _: usize,
            to: *mut c_void,
        ) {
            // SAFETY: `to` is the box made below, and on success `found` is the one symbol.
            unsafe {
                let address = (error == Ref::NULL).then(|| (*found).address as usize);
                _ = Box::from_raw(to.cast::<Reply>()).send(address.ok_or(error));
            }
        }
        let api = &self.llvm.api;
        let (reply, result): (Reply, _) = mpsc::channel();
        // SAFETY: ORC copies both lists of one element, takes over the name, and calls the
        // handler exactly once.
        unsafe {
            let name = (api.LLVMOrcLLJITMangleAndIntern)(self.jit, c_string(name).as_ptr());
            (api.LLVMOrcExecutionSessionLookup)(
                self.session,
                api::LOOKUP_STATIC,
                &Flagged(self.dylib, api::MATCH_ALL_SYMBOLS),
                1,
                &Flagged(name, api::REQUIRED_SYMBOL),
                1,
                on_result,
                Box::into_raw(Box::new(reply)).cast(),
            );
            let result = result.recv().expect("the handler sends before it drops the sender");
            result.map_err(|error| api.take_error(error).err().unwrap_or_default())
        }
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        let api = &self.llvm.api;
        // SAFETY: the tracker is ours, and whoever calls the code keeps `self` alive meanwhile.
        let removed = unsafe {
            let removed = api.take_error((api.LLVMOrcResourceTrackerRemove)(self.tracker));
            (api.LLVMOrcReleaseResourceTracker)(self.tracker);
            let names = (api.LLVMOrcExecutionSessionGetSymbolStringPool)(self.session);
            (api.LLVMOrcSymbolStringPoolClearDeadEntries)(names);
            removed
        };
        // A link that failed may have left symbols behind.
        if removed.is_ok()
            && !self.addresses.is_empty()
            && let Some(state) = &mut *lock(&self.llvm.jit)
        {
            state.idle_dylibs.push(self.dylib);
        }
    }
}
