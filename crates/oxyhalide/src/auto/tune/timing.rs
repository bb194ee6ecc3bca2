//! Runs candidates, and compares their results and their times.

use super::{Tuner, Tuning};
use crate::{AnyBuffer, Device, Error, Kernel, Result};
use std::time::{Duration, Instant};

/// A candidate must take at most this share of the best one's time, in every round between them.
const MARGIN: f64 = 0.985;
const ROUNDS: usize = 3;
/// One kernel's calls in a round go on for this long, and are at least this many.
const ROUND_TIME: Duration = Duration::from_millis(40);
const ROUND_CALLS: usize = 2;

impl Tuner<'_> {
    /// The quickest of at least `calls` calls, which go on for at least `time`.
    fn time(
        &self,
        kernel: &Kernel,
        outputs: &mut [AnyBuffer],
        calls: usize,
        time: Duration,
    ) -> Result<Duration> {
        let call =
            self.params.iter().fold(kernel.call(), |call, (param, value)| call.param(param, value));
        let call =
            self.inputs.iter().fold(call, |call, (image, buffer)| call.input(image, buffer.view()));
        let call =
            outputs.iter_mut().fold(call.threads(self.threads), |call, buffer| call.output(buffer));
        let device = self.device.map(Ok).or(self.target.gpu().map(Device::from_env)).transpose()?;
        let mut call = device.iter().fold(call, |call, device| call.device(device));
        let (began, mut best, mut made) = (Instant::now(), Duration::MAX, 0);
        while made < calls || began.elapsed() < time {
            let start = Instant::now();
            call.run()?;
            device.as_ref().map_or(Ok(()), Device::wait).map_err(Error::from)?;
            (best, made) = (best.min(start.elapsed()), made + 1);
        }
        Ok(best)
    }

    pub(super) fn round(&self, kernel: &Kernel, outputs: &mut [AnyBuffer]) -> Result<Duration> {
        self.time(kernel, outputs, ROUND_CALLS, ROUND_TIME)
    }

    /// One call's outputs, in buffers that began as zeros.
    pub(super) fn results(&self, kernel: &Kernel) -> Result<Vec<AnyBuffer>> {
        let regions = kernel
            .outputs()
            .iter()
            .zip(&self.outputs)
            .flat_map(|(func, region)| func.types().iter().map(move |_| region));
        let mut outputs = kernel.new_outputs(regions)?;
        self.time(kernel, &mut outputs, 1, Duration::ZERO)?;
        outputs.iter().try_for_each(AnyBuffer::copy_to_host)?;
        Ok(outputs)
    }

    /// The pipeline as it is now scheduled, if it gives these results.
    pub(super) fn checked(&self, expected: &[AnyBuffer]) -> Option<Kernel> {
        let kernel = self.pipeline.compile(&self.target).ok()?;
        self.results(&kernel)
            .ok()?
            .iter()
            .zip(expected)
            .all(|(a, b)| have_same_bits(a, b))
            .then_some(kernel)
    }

    /// The challenger's time as a share of the champion's, if it wins every round. They take turns,
    /// so that a change in the machine's load favours neither.
    pub(super) fn duel(
        &self,
        challenger: &Kernel,
        champion: &Kernel,
        outputs: &mut [AnyBuffer],
        tuning: &mut Tuning,
    ) -> Result<Option<f64>> {
        let mut least = [Duration::MAX; 2];
        for _ in 0..ROUNDS {
            let times = [self.round(challenger, outputs)?, self.round(champion, outputs)?];
            least = [0, 1].map(|side| least[side].min(times[side]));
            if times[1] < tuning.best {
                // The machine has become quieter, which would have helped the first schedule too.
                (tuning.first, tuning.best) =
                    (tuning.first.mul_f64(times[1].div_duration_f64(tuning.best)), times[1]);
            }
            if times[0] >= times[1].mul_f64(MARGIN) {
                return Ok(None);
            }
        }
        Ok(Some(least[0].div_duration_f64(least[1])))
    }
}

/// For buffers of one type and shape. All NaNs are the same.
fn have_same_bits(a: &AnyBuffer, b: &AnyBuffer) -> bool {
    fn as_bytes(buffer: &AnyBuffer) -> Option<&[u8]> {
        let raw = oxyhalide_runtime::internal::Raw::from(buffer);
        let is_one_run = !buffer.is_empty()
            && raw.is_gapless()
            && buffer.dims().iter().all(|dim| dim.stride > 0);
        // SAFETY: the elements fill the memory from the first one on, and the buffer is borrowed.
        is_one_run.then(|| unsafe {
            std::slice::from_raw_parts(buffer.as_ptr(), buffer.len() * buffer.ty().bytes())
        })
    }
    if as_bytes(a).is_some_and(|bytes| Some(bytes) == as_bytes(b)) {
        return true;
    }
    let is_nan = |bits: Option<u64>| match (a.ty(), bits) {
        (crate::Type::F64, Some(bits)) => f64::from_bits(bits).is_nan(),
        (crate::Type::F32, Some(bits)) => f32::from_bits(bits as u32).is_nan(),
        (crate::Type::F16, Some(bits)) => half::f16::from_bits(bits as u16).is_nan(),
        (crate::Type::BF16, Some(bits)) => half::bf16::from_bits(bits as u16).is_nan(),
        _ => false,
    };
    let mut are_same = true;
    a.for_each_point(|point| {
        are_same = are_same && {
            let (ours, theirs) = (a.get_raw(point), b.get_raw(point));
            ours == theirs || is_nan(ours) && is_nan(theirs)
        };
    });
    are_same
}
