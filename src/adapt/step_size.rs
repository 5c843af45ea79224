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
        let total: f64 = tallies.iter().map(|tally| tally.acceptance).sum();
        let acceptance = total / tallies.len() as f64;
        self.step_size *= (gain * (acceptance - TARGET_ACCEPTANCE)).exp();
    }
}
