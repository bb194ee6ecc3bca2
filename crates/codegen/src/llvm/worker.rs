//! Threads on which LLVM may die without taking the process with it.
//!
//! LLVM exits once its fatal-error handler returns, so on these threads the handler reports the
//! error and then sleeps for ever. What the thread held is leaked.

use super::api::read_text;
use super::{LlvmError, failed};
use std::cell::Cell;
use std::ffi::c_char;
use std::sync::mpsc;
use std::thread;

/// Some of LLVM's passes recurse over chains of instructions.
const STACK_BYTES: usize = 128 << 20;

type Reporter = Box<dyn FnOnce(String)>;

thread_local! {
    static REPORTER: Cell<Option<Reporter>> = const { Cell::new(None) };
}

pub(super) unsafe extern "C" fn on_fatal_error(reason: *const c_char) {
    // SAFETY: LLVM passes a C string.
    let reason = unsafe { read_text(reason) };
    let Some(report) = REPORTER.take() else { return eprintln!("LLVM ERROR: {reason}") };
    report(reason);
    loop {
        thread::park();
    }
}

pub(super) struct Worker<T>(mpsc::Receiver<Result<T, LlvmError>>, &'static str);

impl<T: Send + 'static> Worker<T> {
    pub fn start(
        doing: &'static str,
        work: impl FnOnce() -> Result<T, LlvmError> + Send + 'static,
    ) -> Worker<T> {
        let (sender, receiver) = mpsc::channel();
        let (on_death, on_success) = (sender.clone(), sender.clone());
        let builder = thread::Builder::new().name("oxyhalide-llvm".into()).stack_size(STACK_BYTES);
        let spawned = builder.spawn(move || {
            REPORTER
                .set(Some(Box::new(move |reason| _ = on_death.send(Err(failed(doing)(reason))))));
            _ = on_success.send(work());
        });
        if let Err(error) = spawned {
            _ = sender.send(Err(failed("starting a thread")(error.to_string())));
        }
        Worker(receiver, doing)
    }

    pub fn finish(self) -> Result<T, LlvmError> {
        self.0.recv().unwrap_or_else(|_| Err(failed(self.1)("its thread panicked".into())))
    }
}
