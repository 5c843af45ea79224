//! The trajectory of each sampler, and the tuning of its step size and length across chains.

use serde::{Deserialize, Serialize};

use crate::kernel::{Tally, Trajectory};
use crate::sampler::family::Sampler;
use crate::sampler::settings::Settings;

/// HMC and MALT aim at this harmonic mean, which a few chains in a steep place pull down.
const HARMONIC_ACCEPTANCE: f64 = 0.8;
const LEAST_COUNTED: f64 = 0.01;

/// The longest trajectory, in standard deviations of the widest direction.
const LENGTH: f64 = 2.8;

const MOST_LEAPS: f64 = 256.0;

/// Where hard walls end trajectories, those shorten until this share is valid.
const VALID_SHARE: f64 = 0.6;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Tuner {
    pub sampler: Sampler,
    pub step_size: f64,
    /// The standard deviation of the widest whitened direction.
    pub width: f64,
    /// The share of the full length that walls leave.
    reach: f64,
    leaps: Option<u32>,
    friction: Option<f64>,
}

impl Tuner {
    pub fn new(settings: &Settings, step_size: f64) -> Self {
        let Settings { leapfrog_steps: leaps, friction, .. } = *settings;
        Self { sampler: settings.method(), step_size, width: 1.0, reach: 1.0, leaps, friction }
    }

    pub fn trajectory(&self) -> Trajectory {
        let fill = |length: f64| (length / self.step_size).ceil().clamp(1.0, MOST_LEAPS) as u32;
        let length = LENGTH * self.width * self.reach;
        let (leaps, friction) = match (self.sampler, self.leaps) {
            // Friction damps resonance, so MALT's length need not vary.
            (Sampler::Malt, leaps) => (
                [leaps.unwrap_or(fill(0.7 * length)); 2],
                self.friction.unwrap_or(self.width.recip()),
            ),
            (Sampler::Auto | Sampler::Hmc, leaps) => {
                (leaps.map_or([1, fill(length)], |leaps| [leaps; 2]), 0.0)
            }
            (Sampler::Sghmc, _) => ([1, 1], self.friction.unwrap_or(1.0)),
            _ => ([1, 1], 0.0),
        };
        Trajectory { step_size: self.step_size, leaps, friction }
    }

    /// About the steps in which copies of one chain forget each other. Nested R-hat checks that they did.
    pub fn parting_steps(&self) -> usize {
        let draw = (self.width / self.step_size / self.trajectory().mean_leaps()).powi(2);
        (20.0 * draw).clamp(20.0, 500.0) as usize
    }

    /// Learns from what one step did. `gain` is 1 to move fast, and falls like 1/n to average.
    pub fn update(&mut self, tallies: &[Tally], gain: f64) {
        let chains = tallies.len() as f64;
        if let Some(wanted) = self.sampler.acceptance() {
            let acceptance = tallies.iter().map(|tally| tally.acceptance).sum::<f64>() / chains;
            self.step_size *= (gain * (acceptance - wanted)).exp();
            return;
        }
        // A wall rejects long trajectories at any step size, so it must not shrink the step.
        let valid = || tallies.iter().filter(|tally| tally.invalid == 0.0);
        let share = valid().count() as f64 / chains;
        let reciprocals: f64 =
            valid().map(|tally| tally.acceptance.max(LEAST_COUNTED).recip()).sum();
        let acceptance = if share < 0.1 { 0.0 } else { share * chains / reciprocals };
        self.reach = (self.reach * (0.5 * gain * (share - VALID_SHARE)).exp()).min(1.0);
        self.step_size *= (gain * (acceptance - HARMONIC_ACCEPTANCE)).exp();
        self.step_size = self.step_size.min(LENGTH * self.width * self.reach);
    }
}
