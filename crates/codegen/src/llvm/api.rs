//! The part of LLVM's C interface that we use, as declared in `llvm-c` from version 19 on.

use libloading::Library;
use std::ffi::{CStr, CString, c_char, c_int, c_void};

/// Any of LLVM's opaque pointers.
#[derive(Clone, Copy, PartialEq)]
#[repr(transparent)]
pub struct Ref(*mut c_void);

// SAFETY: no LLVM object is tied to a thread. Each use says why it does not race.
unsafe impl Send for Ref {}

impl Ref {
    pub const NULL: Ref = Ref(std::ptr::null_mut());
}

#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
#[allow(dead_code, reason = "mirrors LLVMCodeGenOptLevel")]
pub enum CodeGenLevel {
    None,
    Less,
    Default,
    Aggressive,
}

pub const RELOC_STATIC: c_int = 1;
pub const RELOC_PIC: c_int = 2;
pub const CODE_MODEL_DEFAULT: c_int = 0;
pub const ASSEMBLY_FILE: c_int = 0;
pub const OBJECT_FILE: c_int = 1;
pub const VERIFIER_RETURNS_STATUS: c_int = 2;
pub const EXTERNAL_LINKAGE: c_int = 0;
pub const INTERNAL_LINKAGE: c_int = 8;
pub const SEVERITY_ERROR: c_int = 0;
pub const SYMBOL_EXPORTED_AND_CALLABLE: u8 = 1 | 4;
pub const LOOKUP_STATIC: c_int = 0;
pub const MATCH_ALL_SYMBOLS: c_int = 1;
pub const REQUIRED_SYMBOL: c_int = 0;

/// `LLVMOrcCSymbolMapPair`.
#[repr(C)]
pub struct Symbol {
    pub name: Ref,
    pub address: u64,
    pub flags: [u8; 2],
}

/// `LLVMOrcCJITDylibSearchOrderElement` and `LLVMOrcCLookupSetElement`.
#[repr(C)]
pub struct Flagged(pub Ref, pub c_int);

type Str = *const c_char;
/// Text that the caller must free.
pub type Message = *mut c_char;
type LookupHandler = unsafe extern "C" fn(Ref, *const Symbol, usize, *mut c_void);

macro_rules! functions {
    ($($name:ident($($arg:ty),*) $(-> $result:ty)?;)*) => {
        #[allow(non_snake_case)]
        pub struct Api {
            $(pub $name: unsafe extern "C" fn($($arg),*) $(-> $result)?,)*
            library: Library,
        }

        impl Api {
            /// Fails with the name of a function that is missing.
            ///
            /// # Safety
            /// The library is LLVM 19 or later.
            pub unsafe fn new(library: Library) -> Result<Api, &'static str> {
                Ok(Api {
                    $($name: {
                        let name = concat!(stringify!($name), "\0").as_bytes();
                        // SAFETY: the field has the type in LLVM's header.
                        *unsafe { library.get(name) }.map_err(|_| stringify!($name))?
                    },)*
                    library,
                })
            }
        }
    };
}

functions! {
    LLVMInstallFatalErrorHandler(unsafe extern "C" fn(Str));
    LLVMDisposeMessage(Message);
    LLVMGetErrorMessage(Ref) -> Message;
    LLVMDisposeErrorMessage(Message);

    LLVMCreateMemoryBufferWithMemoryRangeCopy(*const u8, usize, Str) -> Ref;
    LLVMGetBufferStart(Ref) -> *const u8;
    LLVMGetBufferSize(Ref) -> usize;
    LLVMDisposeMemoryBuffer(Ref);

    LLVMContextCreate() -> Ref;
    LLVMContextDispose(Ref);
    LLVMContextSetDiagnosticHandler(Ref, unsafe extern "C" fn(Ref, *mut c_void), *mut c_void);
    LLVMGetDiagInfoSeverity(Ref) -> c_int;
    LLVMGetDiagInfoDescription(Ref) -> Message;
    LLVMParseIRInContext(Ref, Ref, &mut Ref, &mut Message) -> c_int;
    LLVMVerifyModule(Ref, c_int, &mut Message) -> c_int;
    LLVMPrintModuleToString(Ref) -> Message;
    LLVMWriteBitcodeToMemoryBuffer(Ref) -> Ref;

    LLVMSetTargetMachineAsmVerbosity(Ref, c_int);

    LLVMLinkModules2(Ref, Ref) -> c_int;
    LLVMGetFirstFunction(Ref) -> Ref;
    LLVMGetNextFunction(Ref) -> Ref;
    LLVMIsDeclaration(Ref) -> c_int;
    LLVMGetValueName2(Ref, &mut usize) -> *const u8;
    LLVMGetLinkage(Ref) -> c_int;
    LLVMSetLinkage(Ref, c_int);
    LLVMAddTargetDependentFunctionAttr(Ref, Str, Str);

    LLVMCreatePassBuilderOptions() -> Ref;
    LLVMDisposePassBuilderOptions(Ref);
    LLVMPassBuilderOptionsSetLoopInterleaving(Ref, c_int);
    LLVMPassBuilderOptionsSetLoopVectorization(Ref, c_int);
    LLVMPassBuilderOptionsSetSLPVectorization(Ref, c_int);
    LLVMPassBuilderOptionsSetLoopUnrolling(Ref, c_int);
    LLVMPassBuilderOptionsSetCallGraphProfile(Ref, c_int);
    LLVMRunPasses(Ref, Str, Ref, Ref) -> Ref;

    LLVMGetDefaultTargetTriple() -> Message;
    LLVMGetHostCPUName() -> Message;
    LLVMGetHostCPUFeatures() -> Message;
    LLVMGetTargetFromTriple(Str, &mut Ref, &mut Message) -> c_int;
    LLVMCreateTargetMachine(Ref, Str, Str, Str, CodeGenLevel, c_int, c_int) -> Ref;
    LLVMCreateTargetDataLayout(Ref) -> Ref;
    LLVMCopyStringRepOfTargetData(Ref) -> Message;
    LLVMDisposeTargetData(Ref);
    LLVMTargetMachineEmitToMemoryBuffer(Ref, Ref, c_int, &mut Message, &mut Ref) -> c_int;

    LLVMOrcCreateLLJIT(&mut Ref, Ref) -> Ref;
    LLVMOrcLLJITGetExecutionSession(Ref) -> Ref;
    LLVMOrcLLJITMangleAndIntern(Ref, Str) -> Ref;
    LLVMOrcLLJITAddObjectFileWithRT(Ref, Ref, Ref) -> Ref;
    LLVMOrcExecutionSessionSetErrorReporter(Ref, unsafe extern "C" fn(*mut c_void, Ref), *mut c_void);
    LLVMOrcExecutionSessionCreateBareJITDylib(Ref, Str) -> Ref;
    LLVMOrcExecutionSessionGetSymbolStringPool(Ref) -> Ref;
    LLVMOrcExecutionSessionLookup(
        Ref, c_int, &Flagged, usize, &Flagged, usize, LookupHandler, *mut c_void
    );
    LLVMOrcSymbolStringPoolClearDeadEntries(Ref);
    LLVMOrcAbsoluteSymbols(*const Symbol, usize) -> Ref;
    LLVMOrcJITDylibDefine(Ref, Ref) -> Ref;
    LLVMOrcJITDylibCreateResourceTracker(Ref) -> Ref;
    LLVMOrcResourceTrackerRemove(Ref) -> Ref;
    LLVMOrcReleaseResourceTracker(Ref);
}

/// A name of our own, which holds no NUL.
pub fn c_string(text: &str) -> CString {
    CString::new(text).expect("our names hold no NUL")
}

/// # Safety
/// `text` is null or a C string.
pub unsafe fn read_text(text: Str) -> String {
    // SAFETY: the caller's promise.
    let text = if text.is_null() { c"" } else { unsafe { CStr::from_ptr(text) } };
    text.to_string_lossy().into_owned()
}

impl Api {
    /// Registers a back end, if this library has it. No other thread may be doing the same.
    pub fn initialize_target(&self, family: &str) {
        for part in ["TargetInfo", "Target", "TargetMC", "AsmPrinter", "AsmParser"] {
            let name = format!("LLVMInitialize{family}{part}");
            // SAFETY: these all take nothing, return nothing and may be called again.
            unsafe {
                if let Ok(initialize) = self.library.get::<unsafe extern "C" fn()>(name.as_bytes())
                {
                    initialize();
                }
            }
        }
    }

    /// # Safety
    /// `message` is null or came from LLVM, and is not used again.
    pub unsafe fn take_message(&self, message: Message) -> String {
        // SAFETY: the caller's promise.
        unsafe {
            let text = read_text(message);
            (self.LLVMDisposeMessage)(message);
            text
        }
    }

    /// Makes a call that returns non-zero on failure and may leave a message.
    ///
    /// # Safety
    /// `call` leaves the message null or sets it to one from LLVM.
    pub unsafe fn check(&self, call: impl FnOnce(&mut Message) -> c_int) -> Result<(), String> {
        let mut message = std::ptr::null_mut();
        let status = call(&mut message);
        // SAFETY: the caller's promise.
        let message = unsafe { self.take_message(message) };
        if status == 0 { Ok(()) } else { Err(message.trim_end().to_owned()) }
    }

    /// # Safety
    /// `error` is an `LLVMErrorRef`, null for success, and is not used again.
    pub unsafe fn take_error(&self, error: Ref) -> Result<(), String> {
        if error == Ref::NULL {
            return Ok(());
        }
        // SAFETY: the caller's promise.
        unsafe {
            let message = (self.LLVMGetErrorMessage)(error);
            let text = read_text(message);
            (self.LLVMDisposeErrorMessage)(message);
            Err(text)
        }
    }

    /// An `LLVMMemoryBufferRef` that holds a copy of `bytes`.
    pub fn buffer(&self, bytes: &[u8], name: &CStr) -> Ref {
        // SAFETY: both pointers are valid for the call.
        unsafe {
            (self.LLVMCreateMemoryBufferWithMemoryRangeCopy)(
                bytes.as_ptr(),
                bytes.len(),
                name.as_ptr(),
            )
        }
    }
}
