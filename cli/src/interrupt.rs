//! Ctrl-C, while files are being written.

use std::io;

/// On Ctrl-C or `kill`, removes unfinished outputs, calls `last_words`, and then dies of the
/// signal, so that a shell's loop stops too.
#[cfg(unix)]
pub fn leave_no_partial_files(last_words: impl FnOnce() + Send + 'static) -> io::Result<()> {
    use signal_hook::consts::{SIGINT, SIGTERM};
    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM])?;
    std::thread::spawn(move || {
        if let Some(signal) = signals.forever().next() {
            oxyhalide_catalog::stop_writing();
            // They may never return, if nobody reads the output.
            let (done, wait) = std::sync::mpsc::channel();
            std::thread::spawn(move || {
                last_words();
                done.send(())
            });
            _ = wait.recv_timeout(std::time::Duration::from_secs(1));
            _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    });
    Ok(())
}

/// Here an unfinished output stays, under its temporary name.
#[cfg(not(unix))]
pub fn leave_no_partial_files(_: impl FnOnce() + Send + 'static) -> io::Result<()> {
    Ok(())
}
