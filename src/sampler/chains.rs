//! Chains under the caller's control, with no warm-up and no checks.

use super::plan;
use super::processor::Processor;
use super::settings::{self, check_chains, check_metric, check_positive};
use crate::adapt::{Metric, MetricForm};
use crate::backend::{Backend, Ensemble, MOST_STEPS, Outcome, Plan};
use crate::error::{Error, Result};
use crate::kernel::{MAX_LEAPS, Mode, Tally, Trajectory};
use crate::model::Model;
use crate::wgsl::Layout;

/// Chains on the unconstrained scale.
///
/// A step's random numbers depend only on the seed, the chain's index and the number of steps so
/// far. So chains made alike on different processors take the same steps, but for rounding.
///
/// ```
/// use langevin::{Chains, Hardware, Metric, Model, Processor, Trajectory};
///
/// let model = Model::from_target("normal:dim=2")?;
/// let processor = Processor::open(&Hardware::default())?;
/// let mut chains = Chains::new(&model, &processor, &vec![vec![0.0; 2]; 100], &Metric::unit(2), 1)?;
/// chains.advance(50, &Trajectory::mala(1.2))?;
/// assert!(chains.state()?.iter().all(|chain| chain.position != [0.0; 2]));
/// # Ok::<(), langevin::Error>(())
/// ```
pub struct Chains {
    pub(super) model: Model,
    pub(super) processor: Processor,
    pub(super) metric: Metric,
    /// The fullest form of metric that the back end was made for.
    pub(super) room: MetricForm,
    pub(super) count: usize,
    /// The steps taken, which is also the number of the next.
    pub(super) steps: u32,
    pub(super) gradient_evaluations: u64,
    layout: Option<Layout>,
    backend: Box<dyn Backend>,
}

/// Where one chain stands.
#[derive(Clone, Debug, PartialEq)]
pub struct ChainState {
    /// The unconstrained point.
    pub position: Vec<f64>,
    /// With the Jacobian and every normalising constant. Not finite at an invalid point.
    pub log_density: f64,
    /// Of the log density.
    pub gradient: Vec<f64>,
    /// The log of the last proposal's Metropolis-Hastings ratio.
    pub log_ratio: f64,
}

/// The log density and gradient at each unconstrained point, as `processor` computes them.
pub fn evaluate(
    model: &Model,
    processor: &Processor,
    points: &[Vec<f64>],
) -> Result<Vec<ChainState>> {
    let mut states = Vec::new();
    for points in points.chunks(settings::most_chains(model)) {
        states
            .extend(Chains::new(model, processor, points, &Metric::unit(model.dim()), 0)?.state()?);
    }
    Ok(states)
}

impl Chains {
    /// One chain at each of the unconstrained `positions`.
    pub fn new(
        model: &Model,
        processor: &Processor,
        positions: &[Vec<f64>],
        metric: &Metric,
        seed: u64,
    ) -> Result<Self> {
        check_metric(model, metric)?;
        settings::check_points(model, positions)?;
        let mut chains = Self::unplaced(model, processor, positions.len(), metric.form(), seed)?;
        chains.metric = metric.clone();
        chains.place(&positions.concat(), &vec![0.0; positions.len()])?;
        Ok(chains)
    }

    /// Takes `steps` steps in every chain, and returns the share that were accepted.
    pub fn advance(&mut self, steps: usize, trajectory: &Trajectory) -> Result<f64> {
        let Trajectory { step_size, leaps: [least, most], friction } = *trajectory;
        check_positive("the step size", Some(step_size))?;
        check_positive("the friction", Some(friction).filter(|&friction| friction != 0.0))?;
        if !(1..=most).contains(&least) || most > MAX_LEAPS {
            let cause = format!("a trajectory cannot have from {least} to {most} leaps");
            return Err(Error::input(cause, format!("give a range within 1 to {MAX_LEAPS}")));
        }
        let mut moves = 0.0;
        for done in (0..steps).step_by(MOST_STEPS) {
            let tallies = self.step(Mode::Sample, MOST_STEPS.min(steps - done), trajectory)?;
            moves += tallies.iter().map(|tally| tally.moves).sum::<f64>();
        }
        Ok(moves / (steps as f64 * self.count as f64))
    }

    /// Where each chain stands.
    pub fn state(&mut self) -> Result<Vec<ChainState>> {
        let ensemble = self.read()?;
        let gradients = self.metric.raw_gradients(self.metric.columns(&ensemble.gradients));
        let state = |(chain, tally): (usize, &Tally)| ChainState {
            position: ensemble.position(chain).to_vec(),
            log_density: tally.log_density + self.model.density.offset,
            gradient: gradients.col(chain).iter().copied().collect(),
            log_ratio: tally.log_ratio,
        };
        Ok(ensemble.tallies.iter().enumerate().map(state).collect())
    }

    /// The layout on a GPU; `None` on the CPU.
    pub fn layout(&self) -> Option<Layout> {
        self.layout
    }

    /// Room for up to `count` chains and a metric of up to the form `room`.
    pub(super) fn unplaced(
        model: &Model,
        processor: &Processor,
        count: usize,
        room: MetricForm,
        seed: u64,
    ) -> Result<Self> {
        check_chains(model, count)?;
        let (backend, layout) = processor.start(&model.density, count, room, seed)?;
        let (model, processor) = (model.clone(), processor.clone());
        let metric = Metric::unit(model.dim());
        Ok(Self {
            model,
            processor,
            metric,
            room,
            count,
            steps: 0,
            gradient_evaluations: 0,
            layout,
            backend,
        })
    }

    /// Moves the chains, under the current `metric`. There is one chain for each step size.
    pub(super) fn place(&mut self, positions: &[f64], step_sizes: &[f64]) -> Result<()> {
        self.count = step_sizes.len();
        self.gradient_evaluations += self.count as u64;
        self.processor.install(|| self.backend.place(positions, step_sizes, &self.metric))
    }

    pub(super) fn restore(&mut self, ensemble: &Ensemble) -> Result<()> {
        self.place(&ensemble.positions, &ensemble.step_sizes())
    }

    pub(super) fn step(
        &mut self,
        mode: Mode,
        steps: usize,
        trajectory: &Trajectory,
    ) -> Result<Vec<Tally>> {
        Ok(self.run(mode, steps, trajectory, 0)?.tallies)
    }

    pub(super) fn run(
        &mut self,
        mode: Mode,
        steps: usize,
        trajectory: &Trajectory,
        thin: usize,
    ) -> Result<Outcome> {
        let (first_step, steps, thin) = (self.steps, steps as u32, thin as u32);
        self.steps = first_step.checked_add(steps).ok_or_else(|| {
            Error::input("these chains have used all 2³² steps of their seed", "start new ones")
        })?;
        let plan = Plan { mode, first_step, steps, trajectory: *trajectory, thin };
        self.gradient_evaluations += plan.leaps() as u64 * self.count as u64;
        self.processor.install(|| self.backend.advance(&plan))
    }

    pub(super) fn read(&mut self) -> Result<Ensemble> {
        self.backend.read()
    }

    /// How many steps to take between looks at the clock.
    pub(super) fn stretch(&self, trajectory: &Trajectory) -> usize {
        let work = if self.processor.is_hardware_gpu() { 1e12 } else { 1e9 };
        ((work / trajectory.mean_leaps()) as usize / self.leap_work()).clamp(1, MOST_STEPS)
    }

    /// About how many operations a leap of all chains takes. Those of the metric's two products run
    /// several times as fast as the rest.
    pub(super) fn leap_work(&self) -> usize {
        self.count * (plan::leap_work(&self.model) + self.metric.work() / 2)
    }
}
