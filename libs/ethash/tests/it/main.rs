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
use oxyhalide_gpu_checks::{skip, skip_without};

fn tiny_epoch(number: u64) -> Epoch {
    Epoch::new(Chain::Test, number).unwrap()
}

/// One for each kind of processor that is here.
fn engines() -> Vec<Engine> {
    let on_device = |&backend: &Backend| match Device::open(backend, 0) {
        Ok(device) => Some(Engine::new().with_device(device)),
        Err(_) if backend == Backend::OpenCl => {
            skip_without("an OpenCL driver");
            None
        }
        Err(_) => {
            skip(&format!("on {backend}, which has no device here"));
            None
        }
    };
    [Engine::new()].into_iter().chain(Backend::ALL.iter().filter_map(on_device)).collect()
}
