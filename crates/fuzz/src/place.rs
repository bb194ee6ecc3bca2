//! Where cases run.

use oxyhalide::Backend;
use oxyhalide_gpu_checks::Simulator;
use std::io;

/// What runs a case's kernels.
#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Place {
    /// The processor alone.
    #[default]
    Cpu,
    /// The first CUDA device.
    Cuda,
    /// The project's own interpreter of PTX.
    CudaSimulator,
    /// The first OpenCL device.
    Opencl,
    /// An OpenCL simulator, which must find no race and no stray access.
    Oclgrind,
}

impl Place {
    /// The back end that its cases are made for.
    pub fn gpu(self) -> Option<Backend> {
        match self {
            Place::Cpu => None,
            Place::Cuda | Place::CudaSimulator => Some(Backend::Cuda),
            Place::Opencl | Place::Oclgrind => Some(Backend::OpenCl),
        }
    }

    pub(crate) fn simulator(self) -> io::Result<Option<Simulator>> {
        let found = match self {
            Place::CudaSimulator => Simulator::cuda(),
            Place::Oclgrind => Simulator::oclgrind(),
            _ => return Ok(None),
        };
        found.map(Some).ok_or_else(|| io::Error::other("the simulator is missing"))
    }
}
