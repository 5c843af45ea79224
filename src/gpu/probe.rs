//! Asking a device how it behaves. The shader is `shaders/entry/probe.wgsl`.

use super::bindings::{Buffers, Params};
use super::device::{Device, Dispatch};
use crate::error::{Error, Result};
use crate::wgsl;

/// Twice the one cap that is known: Mesa 22 ends a thread's loops after 65,535 turns in all.
const PROBED_TURNS: u32 = 1 << 17;

impl Device {
    /// The loop budget, for a device whose arithmetic can carry the mark of an invalid point.
    pub(super) fn probe(&self) -> Result<usize> {
        match self.ask("probe", &[], 1, 2)?[..] {
            [PROBED_TURNS, 1] => Ok(usize::MAX),
            [turns, 1] => Ok(turns as usize / 2),
            _ => Err(Error::Device(
                "it loses NaN or infinity, so it would accept invalid points".into(),
            )),
        }
    }

    /// The generator's words for each counter and key.
    pub fn random_words(&self, inputs: &[[[u32; 4]; 2]]) -> Result<Vec<[u32; 4]>> {
        let question = bytemuck::cast_slice(inputs);
        let words =
            self.guard(|| self.ask("generate", question, inputs.len(), 4 * inputs.len()))?;
        Ok(bytemuck::pod_collect_to_vec(&words))
    }

    fn ask(&self, entry: &str, question: &[u32], threads: usize, words: usize) -> Result<Vec<u32>> {
        let pipeline = &self.compile(&wgsl::probe_source(), &[entry], None)[0];
        let (indices, answers) = (&self.buffer_of(question), &self.buffer(words));
        let [work, kept, status] = &[0; 3].map(|words| self.buffer(words));
        let buffers = Buffers {
            reals: indices,
            indices,
            metric: indices,
            state: answers,
            work,
            kept,
            status,
            quads: indices,
            user: None,
        };
        let params = Params { leaps: PROBED_TURNS, ..Params::default() };
        self.run(&buffers, &[Dispatch { pipeline, params, groups: [threads, 1] }])?;
        self.read(&[(answers, words)])
    }
}
