//! Tuning one step size for all chains to MALA's best acceptance rate.

use crate::kernel::Tally;

/// The rate at which MALA is most efficient in many dimensions (Roberts and Rosenthal 1998).
const TARGET_ACCEPTANCE: f64 = 0.574;

/// Stochastic approximation on the log of the step size.
pub struct StepSizeTuner {
    pub step_size: f64,
}

impl StepSizeTuner {
    /// Learns from what one step did. `gain` is 1 to move fast, and falls like 1/n to average.
    pub fn update(&mut self, tallies: &[Tally], gain: f64) {
        let chains = tallies.len() as f64;
        let valid = chains - tallies.iter().map(|tally| tally.invalid).sum::<f64>();
        // A hard wall rejects a share of the proposals at any step size. Counting those would
        // shrink the step for ever, unless nearly all fail.
        let counted = if valid < 0.25 * chains { chains } else { valid };
        let acceptance = tallies.iter().map(|tally| tally.acceptance).sum::<f64>() / counted;
        self.step_size *= (gain * (acceptance - TARGET_ACCEPTANCE)).exp();
    }
}
