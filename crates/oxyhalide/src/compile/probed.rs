//! A kernel's other compiles, for the profiler.

use super::kernel::{Compiled, signature};
use super::machine_code::{self, MachineCode};
use crate::Result;
use crate::error::refuse;
use crate::profile::Recorder;
use oxyhalide_codegen::cache::Key;
use oxyhalide_ir::HostId;
use oxyhalide_lower::{Probes, Survey};
use oxyhalide_runtime::internal::HostError;
use std::sync::Arc;

pub(crate) struct Probed {
    code: Arc<MachineCode>,
    pub survey: Survey,
    /// That of the code without probes.
    pub key: Key,
}

impl Compiled {
    fn probes(&self, counts: bool) -> Probes {
        let first = self.exported.hosts.len() as u32;
        Probes { record: HostId(first), wait: HostId(first + 1), counts }
    }

    pub fn probed(&self, counts: bool) -> Result<&Probed> {
        if self.code.is_none() {
            refuse!(Target, "the evaluator ignores schedules, so there is nothing to profile";
                "compile for a processor");
        }
        let known = &self.probed[usize::from(counts)];
        if let Some(probed) = known.get() {
            return Ok(probed);
        }
        let (code, survey) =
            MachineCode::with_probes(&self.exported, &self.target, self.probes(counts))?;
        let key = machine_code::key(&self.exported, &self.target)?;
        Ok(known.get_or_init(|| Probed { code: Arc::new(code), survey, key }))
    }

    /// The same kernel, writing to `recorder` as it runs.
    pub fn with_probes(&self, probed: &Probed, recorder: Arc<Recorder>) -> Compiled {
        Compiled {
            exported: self.exported.clone(),
            signature: signature(&self.exported),
            code: Some(probed.code.clone()),
            memos: self.memos.clone(),
            target: self.target.clone(),
            probed: Default::default(),
            recorder: Some(recorder),
        }
    }

    /// Nothing unless a probe is calling.
    #[inline]
    pub(super) fn answer_probe(&self, id: u32) -> Option<Result<u64, HostError>> {
        let (recorder, Probes { record, wait, .. }) = (self.recorder.as_ref()?, self.probes(false));
        match HostId(id) {
            id if id == record => Some(Ok(recorder.record())),
            id => (id == wait).then(|| recorder.wait_for_device()),
        }
    }
}
