//! Uses the library as a program would. Most tests are on the test chain, whose dataset is tiny.

mod files;
mod forms;
mod kernels;
mod mine;
mod node;
mod plain;
mod sealed;
mod vectors;
mod verify;

use oxyhalide_ethash::{Backend, Chain, Device, Engine, Epoch};
use std::io::Write;

fn tiny_epoch(number: u64) -> Epoch {
    Epoch::new(Chain::Test, number).unwrap()
}

/// One for each kind of processor that is here.
fn engines() -> Vec<Engine> {
    let on_device = |&backend: &Backend| match Device::open(backend, 0) {
        Ok(device) => Some(Engine::new().with_device(device)),
        Err(error) => {
            let is_needed =
                backend == Backend::OpenCl && std::env::var("CI").as_deref() == Ok("true");
            assert!(!is_needed, "{error}");
            skip(&format!("on {backend}, which has no device here"));
            None
        }
    };
    [Engine::new()].into_iter().chain(Backend::ALL.iter().filter_map(on_device)).collect()
}

/// Goes past the test harness, which would hide it.
fn skip(why: &str) {
    _ = writeln!(std::io::stderr(), "skipped {}: {why}", std::thread::current().name().unwrap());
}
