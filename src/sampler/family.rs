//! The samplers, as presets of the moves in `kernel`, and the options that each takes.

use serde::{Deserialize, Serialize};

use super::prox::Term;
use super::settings::{MetricChoice, Settings, check_count, check_positive};
use crate::adapt::MetricForm;
use crate::error::{Error, Result};
use crate::kernel::{Kernel, Law, MAX_LEAPS, Move};

const MOST_BATCH: usize = 1 << 20;

/// The method. Those not called biased are exact.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum Sampler {
    /// MALA, with more leapfrog steps where they pay. With a fixed step size, plain MALA.
    #[default]
    Auto,
    /// The Metropolis-adjusted Langevin algorithm.
    Mala,
    /// Hamiltonian Monte Carlo: several leapfrog steps before each accept or reject.
    Hmc,
    /// Metropolis-adjusted Langevin trajectories: HMC with friction.
    Malt,
    /// Random-walk Metropolis, the baseline.
    Rwm,
    /// MALA with a bounded drift, for light tails.
    TamedMala,
    /// Barker's proposal, for heavy tails and bad scales.
    Barker,
    /// MALA that picks its step at each move, for kinks and changing scales.
    Automala,
    /// MALA under the local Hessian, for up to 32 parameters.
    Manifold,
    /// MALA in which each half of the chains preconditions the other.
    Ensemble,
    /// MALA through the proximal map of a term that is not smooth.
    Proximal,
    /// Biased: the unadjusted Langevin algorithm.
    Ula,
    /// Biased: ULA with a bounded drift.
    TamedUla,
    /// Biased: ULA on the Moreau envelope of a term that is not smooth.
    Myula,
    /// Biased: implicit Langevin steps, for stiff log-concave targets.
    Implicit,
    /// Biased: ULA with α-stable noise, for long jumps.
    Levy,
    /// Biased: ULA on minibatches.
    Sgld,
    /// Biased: SGLD with control variates.
    SgldCv,
    /// Biased: SGLD scaled by each chain's recent gradients.
    Psgld,
    /// Biased: SGLD with momentum.
    Sghmc,
    /// Only in a result: that of [`Job::anneal`](crate::Job::anneal).
    #[cfg_attr(feature = "cli", value(skip))]
    Anneal,
    /// Only in a result: that of [`Job::bridge`](crate::Job::bridge).
    #[cfg_attr(feature = "cli", value(skip))]
    Bridge,
    /// Only in a result: that of [`Job::diffuse`](crate::Job::diffuse).
    #[cfg_attr(feature = "cli", value(skip))]
    Diffuse,
    /// Only in a result: that of [`Job::rare`](crate::Job::rare).
    #[cfg_attr(feature = "cli", value(skip))]
    Rare,
}

use Sampler::*;

impl Sampler {
    /// Whether its stationary law is the target.
    pub fn is_exact(self) -> bool {
        !matches!(self, Ula | TamedUla | Myula | Implicit | Levy | Diffuse) && !self.has_batches()
    }

    /// Whether it moves a population of particles, and not Markov chains.
    pub fn is_population(self) -> bool {
        matches!(self, Anneal | Bridge | Diffuse | Rare)
    }

    pub(super) fn has_batches(self) -> bool {
        matches!(self, Sgld | SgldCv | Psgld | Sghmc)
    }

    /// The mean acceptance that its step is tuned to, if it is. These are the best in many dimensions
    /// (Roberts and Rosenthal 2001; Vogrinc, Livingstone and Zanella 2023).
    pub(super) fn acceptance(self) -> Option<f64> {
        match self {
            Rwm => Some(0.234),
            Mala | TamedMala | Barker | Manifold | Ensemble | Proximal => Some(0.574),
            _ => None,
        }
    }
}

impl Settings {
    /// Whether one step size must serve the whole target, so that steep places are a warning. The edge of
    /// a box's envelope is steep by design.
    pub(super) fn minds_steepness(&self) -> bool {
        let has_box = self.prox.iter().any(|prox| matches!(prox.term, Term::Box(..)));
        !matches!(self.sampler, Automala | Manifold | Levy)
            && !self.sampler.has_batches()
            && (self.sampler.is_exact() || !has_box)
    }

    /// The kernel, without its blocks.
    pub(super) fn kernel(&self) -> Kernel {
        let sampler = self.method();
        let kind = match sampler {
            _ if self.is_kinetic() => Move::Kinetic,
            Ensemble => Move::Kinetic,
            Barker => Move::Barker,
            Automala => Move::Automala,
            Manifold => Move::Manifold,
            Implicit => Move::Implicit,
            Psgld => Move::Rms,
            Sghmc => Move::Inertial,
            _ => Move::Overdamped,
        };
        let alpha = self.alpha.unwrap_or(1.9);
        let (law, drift) = match sampler {
            Levy => {
                (Law::Stable(alpha), libm::tgamma(alpha - 1.0) / libm::tgamma(alpha / 2.0).powi(2))
            }
            _ => (self.student_noise.map_or(Law::Normal, Law::Student), f64::from(sampler != Rwm)),
        };
        Kernel {
            kind,
            is_adjusted: sampler.is_exact(),
            law,
            drift,
            is_tamed: matches!(sampler, TamedMala | TamedUla),
            theta: self.theta.unwrap_or(0.5),
            decay: self.decay.unwrap_or(0.0),
            ..Kernel::default()
        }
    }

    /// Refuses an option that is out of range, or that the sampler would misuse.
    pub(super) fn check_options(&self) -> Result<()> {
        let (sampler, has_blocks) = (self.method(), !self.blocks.is_empty());
        let is_simple = matches!(sampler, Mala | TamedMala | Rwm);
        let simple = "`--sampler mala`, `tamed-mala` or `rwm`";
        let batched = "`--sampler sgld`, `sgld-cv`, `psgld` or `sghmc`";
        let is_full = match &self.metric {
            MetricChoice::Given(metric) => metric.form() != MetricForm::Diagonal,
            choice => matches!(choice, MetricChoice::Dense | MetricChoice::LowRank),
        };
        #[rustfmt::skip]
        let faults = [
            (sampler.is_population(), "this method is no Markov kernel", "the method of `Job` that has its name"),
            (self.leapfrog_steps.is_some() && !matches!(sampler, Hmc | Malt), "this sampler has no `--leapfrog-steps`", "`--sampler hmc` or `malt`"),
            (self.friction.is_some() && !matches!(sampler, Malt | Sghmc), "this sampler has no `--friction`", "`--sampler malt` or `sghmc`"),
            (self.theta.is_some() && sampler != Implicit, "this sampler has no `--theta`", "`--sampler implicit`"),
            (self.alpha.is_some() && sampler != Levy, "`--alpha` asks for stable noise, which has no density for a Metropolis ratio", "`--sampler levy`"),
            (self.student_noise.is_some() && !is_simple, "this sampler is right only with Gaussian `--noise`", simple),
            (has_blocks && !is_simple, "this sampler moves all coordinates at once, so it has no `--blocks`", simple),
            (has_blocks && is_full, "a metric that is not diagonal would mix the `--blocks`", "`--metric diag`"),
            (self.batch_size.is_some() && !sampler.has_batches(), "this sampler needs the whole gradient, so it has no `--batch-size`", batched),
            (self.decay.is_some() && !sampler.has_batches(), "this sampler has no `--decay`", batched),
            (self.prox.is_empty() && matches!(sampler, Proximal | Myula), "this sampler needs a term that is not smooth", "`--prox`, such as `--prox l1:x,weight=2`"),
            (self.prox.is_empty() && self.smoothing.is_some(), "`--smoothing` has no term to smooth", "`--prox`"),
            (self.theta.is_some_and(|theta| !(0.0..=1.0).contains(&theta)), "`--theta` is out of range", "a number from 0 to 1"),
            (self.alpha.is_some_and(|alpha| !(alpha > 1.0 && alpha <= 2.0)), "`--alpha` is out of range", "a number above 1, up to 2"),
            (self.decay.is_some_and(|decay| !(0.0..=1.0).contains(&decay)), "`--decay` is out of range", "a number from 0 to 1"),
            (self.student_noise.is_some_and(|freedom| !(1.0..=1e6).contains(&freedom)), "the degrees of freedom of `--noise` are out of range", "from 1 to 1,000,000"),
        ];
        if let Some((_, cause, remedy)) = faults.into_iter().find(|fault| fault.0) {
            return Err(Error::input(cause, format!("use {remedy}")));
        }
        check_count(
            "--leapfrog-steps",
            self.leapfrog_steps.unwrap_or(1) as usize,
            1,
            MAX_LEAPS as usize,
        )?;
        check_count("--batch-size", self.batch_size.unwrap_or(1), 1, MOST_BATCH)?;
        check_positive("`--friction`", self.friction)?;
        check_positive("`--smoothing`", self.smoothing)?;
        check_positive("`--temperature`", self.temperature)
    }
}
