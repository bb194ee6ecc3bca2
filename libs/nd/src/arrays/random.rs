//! Seeded random arrays.

use super::elementwise::map;
use super::error::refuse;
use super::op::Op;
use super::{Array, Binary, DType, Device, Kind, Result};

/// A source of random arrays. The same seed and the same draws give the same numbers on any number
/// of threads and on any device. They are not fit for cryptography.
#[derive(Clone, Debug)]
pub struct Random {
    key: u64,
}

impl Random {
    /// A source that starts from this seed.
    pub fn new(seed: u64) -> Random {
        Random { key: seed }
    }

    /// Real floats that are at least 0 and below 1.
    pub fn uniform(&mut self, shape: &[usize], dtype: DType, device: Device) -> Result<Array> {
        self.draw(Op::Uniform, shape, dtype, device)
    }

    /// Real floats from the normal distribution with mean 0 and variance 1.
    pub fn normal(&mut self, shape: &[usize], dtype: DType, device: Device) -> Result<Array> {
        self.draw(Op::Normal, shape, dtype, device)
    }

    /// `Bool`s that are true with this probability.
    pub fn bernoulli(
        &mut self,
        probability: f64,
        shape: &[usize],
        device: Device,
    ) -> Result<Array> {
        if !(0.0..=1.0).contains(&probability) {
            refuse!(Value, "a probability must be from 0 to 1, not {probability}");
        }
        self.uniform(shape, DType::F64, device)?.binary(Binary::Less, probability)
    }

    fn draw(&mut self, op: Op, shape: &[usize], dtype: DType, device: Device) -> Result<Array> {
        if dtype.kind() != Kind::Float {
            refuse!(Type, "random numbers are drawn as real floats, not as {dtype}");
        }
        let operands =
            [Array::positions(shape, device)?, Array::full(&[], self.key, DType::U64, device)?];
        // A large odd step, so that neighbouring seeds do not run into each other's draws.
        self.key = self.key.wrapping_add(0xd134_2543_de82_ef95);
        map(op, dtype, operands.into())
    }
}
