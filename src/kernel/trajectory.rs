//! What one step does before its accept or reject.

/// The most leapfrog steps in a trajectory.
pub const MAX_LEAPS: u32 = 4096;

/// 2³² (√13 − 3)/2, whose multiples spread evenly over any stretch of steps. A longer stride, such as the
/// golden ratio, alternates short and long paths. That makes autocorrelations negative past the lag at
/// which the usual ESS stops, and the MCSE comes out a quarter too large.
pub const LEAP_STRIDE: u32 = 0x4d82_b447;

/// Some leaps (leapfrog steps), each of which costs one gradient. One leap is MALA.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Trajectory {
    /// The size ε of a leap.
    pub step_size: f64,
    /// The fewest leaps and the most. The number varies evenly from step to step, alike in all
    /// chains, so that no direction can resonate with it.
    pub leaps: [u32; 2],
    /// The rate γ at which momentum is forgotten between leaps: 0 for HMC, positive for MALT.
    pub friction: f64,
}

impl Trajectory {
    /// One leap of this size.
    pub const fn mala(step_size: f64) -> Self {
        Self { step_size, leaps: [1, 1], friction: 0.0 }
    }

    /// The average number of leaps in a step.
    pub fn mean_leaps(&self) -> f64 {
        f64::from(self.leaps[0] + self.leaps[1]) / 2.0
    }

    /// The leaps of the step with this number. The twin is in `shaders/driver.wgsl`.
    pub(crate) fn leaps_at(&self, step: u32) -> u32 {
        let [least, most] = self.leaps;
        least + (((step.wrapping_mul(LEAP_STRIDE) >> 16) * (most - least + 1)) >> 16)
    }

    /// The weights of the old momentum and of fresh noise, between leaps.
    pub(crate) fn refreshment(&self) -> [f64; 2] {
        let decay = -self.friction * self.step_size;
        [decay.exp(), (-(2.0 * decay).exp_m1()).sqrt()]
    }
}
