//! The kernels that have been compiled, by what they depend on.

use super::Structure;
use crate::arrays::statistics::{self, KERNELS_COMPILED, KERNELS_RUN};
use crate::arrays::{DType, Device, Result, lock};
use oxyhalide::{AnyViewMut, Backend, Func, ImageParam, Kernel, Param, Target};
use rustc_hash::FxHashMap;
use std::sync::{Arc, LazyLock, Mutex};

/// Past this, the half that was used longest ago is dropped. The disk cache may still have them.
const MAX_KERNELS: usize = 2048;

static CACHE: LazyLock<Mutex<Cache>> = LazyLock::new(Mutex::default);

#[derive(Default)]
struct Cache {
    /// With the time of the last use.
    kernels: FxHashMap<(Key, Option<Backend>), (Arc<Compiled>, u64)>,
    time: u64,
}

#[derive(PartialEq, Eq, Hash)]
#[expect(clippy::large_enum_variant, reason = "a box would be allocated for each call")]
pub(super) enum Key {
    Plan(Structure),
    /// With whether the right factor's rows are dense.
    Product(DType, bool),
}

/// A scheduled function, and its arguments in the order that calls give them.
pub(super) struct Definition {
    pub out: Func,
    pub inputs: Vec<ImageParam>,
    pub params: Vec<Param>,
}

/// An argument is left out if no result depends on it.
pub(super) struct Compiled {
    kernel: Kernel,
    inputs: Vec<Option<ImageParam>>,
    params: Vec<Option<Param>>,
}

pub(super) fn compiled(
    key: Key,
    device: Device,
    define: impl FnOnce(&Key, &Target) -> Definition,
) -> Result<Arc<Compiled>> {
    let key = (key, device.open()?.map(|device| device.backend()));
    {
        let Cache { kernels, time } = &mut *lock(&CACHE);
        *time += 1;
        if let Some((compiled, used)) = kernels.get_mut(&key) {
            *used = *time;
            return Ok(compiled.clone());
        }
    }
    let target = key.1.map_or_else(Target::host, |backend| Target::host().with_gpu(backend));
    let Definition { out, inputs, params } = define(&key.0, &target);
    let kernel = out.compile(&target)?;
    statistics::count(&KERNELS_COMPILED, 1);
    let inputs = inputs
        .into_iter()
        .map(|own| kernel.inputs().any(|used| *used == own).then_some(own))
        .collect();
    let params =
        params.into_iter().map(|own| kernel.params().contains(&own).then_some(own)).collect();
    let compiled = Arc::new(Compiled { kernel, inputs, params });

    let Cache { kernels, time } = &mut *lock(&CACHE);
    if kernels.len() >= MAX_KERNELS {
        let mut times: Vec<u64> = kernels.values().map(|(_, used)| *used).collect();
        let median = *times.select_nth_unstable(MAX_KERNELS / 2).1;
        kernels.retain(|_, (_, used)| *used > median);
    }
    kernels.insert(key, (compiled.clone(), *time));
    Ok(compiled)
}

impl Compiled {
    /// `buffers` holds the inputs, and then the outputs.
    pub fn call(&self, device: Device, params: &[u64], buffers: &mut [AnyViewMut]) -> Result<()> {
        statistics::count(&KERNELS_RUN, 1);
        let (inputs, outputs) = buffers.split_at_mut(self.inputs.len());
        let mut call = self.kernel.call();
        for (param, &bits) in self.params.iter().zip(params) {
            if let Some(param) = param {
                call = call.param_raw(param, bits);
            }
        }
        for (input, buffer) in self.inputs.iter().zip(&*inputs) {
            if let Some(input) = input {
                call = call.input(input, buffer);
            }
        }
        for buffer in outputs {
            call = call.output(buffer);
        }
        if let Some(device) = device.open()? {
            call = call.device(&device);
        }
        Ok(call.run()?)
    }
}
