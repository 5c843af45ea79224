//! One process's part of a run that a launcher spreads over several. They never talk to each other.

use serde::{Deserialize, Serialize};

use super::processor::Hardware;
use super::settings::{Settings, check_count};
use crate::error::{Error, Result};

/// The variables that give the rank, the number of ranks and the rank on this machine: under Open MPI,
/// Slurm's `srun`, and MPICH or Intel MPI. A batch script has no step, so it is no rank.
const LAUNCHERS: [[&str; 3]; 3] = [
    ["OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK"],
    ["PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID"],
    ["SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID"],
];

const MOST_SHARDS: usize = 10_000;

/// However many shards share the work, each must show this ESS, if the whole must.
const LEAST_SHARE_OF_ESS: f64 = 100.0;

/// Which part of a run this process does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    /// Its number, from 0.
    pub rank: usize,
    /// The number of parts.
    pub count: usize,
    /// Its number among those on this machine, which picks its adapter.
    pub local_rank: usize,
}

impl Shard {
    /// The shard that `mpirun` or `srun` gave this process, if it is one of several.
    pub fn from_environment() -> Option<Self> {
        let read = |name: &str| std::env::var(name).ok()?.parse().ok();
        let found = LAUNCHERS.into_iter().find_map(|[rank, count, local]| {
            let (rank, count) = (read(rank)?, read(count)?);
            Some(Self {
                rank,
                count,
                local_rank: read(local).or(read("SLURM_LOCALID")).unwrap_or(rank),
            })
        });
        found.filter(|shard| shard.count > 1)
    }

    /// Its range of so many chains.
    pub(crate) fn range(self, chains: usize) -> std::ops::Range<usize> {
        let edge = |rank: usize| (chains as u128 * rank as u128 / self.count as u128) as usize;
        edge(self.rank)..edge(self.rank + 1)
    }
}

impl Settings {
    /// The settings and the seed of this process's own part.
    pub(crate) fn own_share(&self) -> Result<(Self, u64)> {
        let seed = self.seed.unwrap_or_default();
        let Some(shard @ Shard { rank, count, local_rank }) = self.shard else {
            return Ok((self.clone(), seed));
        };
        check_count("the number of ranks", count, 1, MOST_SHARDS)?;
        check_count("the rank", rank, 0, count - 1)?;
        if self.chains.is_some_and(|chains| chains < count) {
            return Err(Error::input(
                format!("{count} ranks cannot share fewer chains"),
                "raise `--chains`",
            ));
        }
        let least = self.least_ess();
        let own = Self {
            chains: self.chains.map(|chains| shard.range(chains).len()),
            min_ess: Some((least / count as f64).max(least.min(LEAST_SHARE_OF_ESS))),
            hardware: Hardware { turn: local_rank, ..self.hardware.clone() },
            ..self.clone()
        };
        Ok((own, seed ^ (rank as u64).wrapping_mul(0xd1b5_4a32_d192_ed03)))
    }
}
