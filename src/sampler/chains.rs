//! Chains under the caller's control, with no warm-up and no checks.

use std::sync::Arc;

use ndarray::Array2;

use super::background::Background;
use super::context::Cancel;
use super::method::Method;
use super::plan;
use super::processor::Processor;
use super::settings::{self, MetricChoice, Settings, check_chains, check_metric, check_positive};
use crate::adapt::{Metric, MetricForm};
use crate::backend::{Backend, Engine, Ensemble, MOST_STEPS, Outcome, Plan};
use crate::error::{Error, Result};
use crate::ir::Program;
use crate::kernel::{MAX_LEAPS, Mode, Move, Tally, Trajectory};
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
    pub(super) engine: Engine,
    seed: u64,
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
    /// One chain at each of the unconstrained `positions`, for MALA, HMC or MALT.
    pub fn new(
        model: &Model,
        processor: &Processor,
        positions: &[Vec<f64>],
        metric: &Metric,
        seed: u64,
    ) -> Result<Self> {
        Self::placed(model, Engine::kinetic(&model.density), processor, positions, metric, seed)
    }

    /// The same for any sampler. Of `settings` it takes the sampler, its options and the seed. The
    /// control variates of `SgldCv` are anchored at the first position.
    pub fn with_settings(
        model: &Model,
        processor: &Processor,
        positions: &[Vec<f64>],
        metric: &Metric,
        settings: &Settings,
    ) -> Result<Self> {
        settings::check_points(model, positions)?;
        let settings = Settings { metric: MetricChoice::Given(metric.clone()), ..settings.clone() };
        let method = Method::new(model, &settings, false)?;
        let engine = method.engine(|| Ok(positions[0].clone()))?;
        Self::placed(
            &method.target,
            engine,
            processor,
            positions,
            metric,
            settings.seed.unwrap_or_else(rand::random),
        )
    }

    /// Moves the chains to other unconstrained points, one each, as a Gibbs sampler does between steps.
    pub fn set_positions(&mut self, positions: &[Vec<f64>]) -> Result<()> {
        settings::check_points(&self.model, positions)?;
        if positions.len() != self.count {
            let cause = format!("there are {} points for {} chains", positions.len(), self.count);
            return Err(Error::input(cause, "give one point a chain"));
        }
        self.place(&positions.concat(), &vec![0.0; positions.len()])
    }

    /// Takes `steps` steps in every chain, and returns the share that were accepted. Samplers other than
    /// HMC and MALT take `Trajectory::mala`, with a friction for SGHMC.
    pub fn advance(&mut self, steps: usize, trajectory: &Trajectory) -> Result<f64> {
        self.advance_until(steps, trajectory, None)
    }

    /// [`Chains::advance`] on a thread of its own, which hands the chains back. Dropping the future stops it.
    pub fn advance_async(
        mut self,
        steps: usize,
        trajectory: Trajectory,
    ) -> Background<(Self, Result<f64>)> {
        let cancel = Cancel::default();
        Background::new(cancel.clone(), move || {
            let acceptance = self.advance_until(steps, &trajectory, Some(&cancel));
            (self, acceptance)
        })
    }

    fn advance_until(
        &mut self,
        steps: usize,
        trajectory: &Trajectory,
        cancel: Option<&Cancel>,
    ) -> Result<f64> {
        let Trajectory { step_size, leaps: [least, most], friction } = *trajectory;
        check_positive("the step size", Some(step_size))?;
        check_positive("the friction", Some(friction).filter(|&friction| friction != 0.0))?;
        if !(1..=most).contains(&least) || most > MAX_LEAPS {
            let cause = format!("a trajectory cannot have from {least} to {most} leaps");
            return Err(Error::input(cause, format!("give a range within 1 to {MAX_LEAPS}")));
        }
        let mut moves = 0.0;
        let stretch = cancel.map_or(MOST_STEPS, |_| self.stretch(trajectory));
        for done in (0..steps).step_by(stretch) {
            if cancel.is_some_and(Cancel::is_cancelled) {
                return Err(Error::Cancelled);
            }
            let tallies = self.step(Mode::Sample, stretch.min(steps - done), trajectory)?;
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
            log_density: tally.log_density + self.engine.program.offset,
            gradient: gradients.col(chain).iter().copied().collect(),
            log_ratio: tally.log_ratio,
        };
        Ok(ensemble.tallies.iter().enumerate().map(state).collect())
    }

    /// The unconstrained positions, by chain and coordinate.
    pub fn positions(&mut self) -> Result<Array2<f64>> {
        let Ensemble { dim, positions, .. } = self.read()?;
        Ok(Array2::from_shape_vec((self.count, dim), positions).expect("each chain has a position"))
    }

    /// The same as f32, copied within the GPU to a new buffer for the host's own shaders. It can be a
    /// storage buffer, a vertex buffer or the source of a copy. See [`Hardware::device`](crate::Hardware::device).
    pub fn position_buffer(&mut self) -> Result<wgpu::Buffer> {
        self.backend.position_buffer()
    }

    /// The layout on a GPU; `None` on the CPU.
    pub fn layout(&self) -> Option<Layout> {
        self.layout
    }

    pub(super) fn placed(
        model: &Model,
        engine: Engine,
        processor: &Processor,
        positions: &[Vec<f64>],
        metric: &Metric,
        seed: u64,
    ) -> Result<Self> {
        check_metric(model, metric)?;
        let room = if engine.is_ensemble { MetricForm::Dense } else { metric.form() };
        let mut chains = Self::unplaced(model, engine, processor, positions.len(), room, seed)?;
        chains.metric = metric.clone();
        chains.set_positions(positions)?;
        Ok(chains)
    }

    /// Room for up to `count` chains and a metric of up to the form `room`.
    pub(super) fn unplaced(
        model: &Model,
        engine: Engine,
        processor: &Processor,
        count: usize,
        room: MetricForm,
        seed: u64,
    ) -> Result<Self> {
        check_chains(model, count)?;
        let (backend, layout) = processor.start(&engine, count, room, seed)?;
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
            engine,
            seed,
            layout,
            backend,
        })
    }

    /// Goes on from `ensemble` with another sampler, and room for `count` chains.
    pub(super) fn switch(
        &mut self,
        engine: Engine,
        count: usize,
        ensemble: &Ensemble,
    ) -> Result<()> {
        self.start(engine, count)?;
        self.restore(ensemble)
    }

    /// Takes another log density, with room for `count` chains, which must then be placed.
    pub(super) fn retarget(&mut self, program: &Arc<Program>, count: usize) -> Result<()> {
        self.start(Engine::kinetic(program), count)
    }

    fn start(&mut self, engine: Engine, count: usize) -> Result<()> {
        (self.backend, self.layout) = self.processor.start(&engine, count, self.room, self.seed)?;
        self.engine = engine;
        Ok(())
    }

    /// Makes placed chains exactly as they were once read.
    pub(super) fn overwrite(&mut self, ensemble: &Ensemble) -> Result<()> {
        self.backend.overwrite(ensemble)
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
        let turns = self.engine.kernel.turns;
        let (steps, thin) = (steps as u32 * turns, thin as u32 * turns);
        let plan = Plan {
            mode,
            first_step: self.next_steps(steps)?,
            steps,
            trajectory: *trajectory,
            thin,
        };
        let mut outcome = self.follow(&plan)?;
        for Tally { acceptance, moves, .. } in &mut outcome.tallies {
            (*acceptance, *moves) = (*acceptance / f64::from(turns), *moves / f64::from(turns));
        }
        Ok(outcome)
    }

    /// Takes one step, and returns the mean acceptance of each block.
    pub(super) fn step_by_block(&mut self, trajectory: &Trajectory) -> Result<Vec<f64>> {
        let turns = self.engine.kernel.turns;
        let first = self.next_steps(turns)?;
        let block = |first_step| {
            let plan =
                Plan { mode: Mode::Sample, first_step, steps: 1, trajectory: *trajectory, thin: 0 };
            let tallies = self.follow(&plan)?.tallies;
            Ok(tallies.iter().map(|tally| tally.acceptance).sum::<f64>() / tallies.len() as f64)
        };
        (first..first + turns).map(block).collect()
    }

    /// The number of the first of so many steps of the kernel, which has one for each block.
    fn next_steps(&mut self, count: u32) -> Result<u32> {
        let turns = self.engine.kernel.turns;
        let first =
            self.steps.checked_mul(turns).filter(|first| first.checked_add(count).is_some());
        self.steps = self.steps.saturating_add(count / turns);
        first.ok_or_else(|| {
            Error::input("these chains have used all 2³² steps of their seed", "start new ones")
        })
    }

    fn follow(&mut self, plan: &Plan) -> Result<Outcome> {
        let outcome = self.processor.install(|| self.backend.advance(plan))?;
        self.gradient_evaluations +=
            outcome.tallies.iter().map(|tally| tally.leaps as u64).sum::<u64>();
        Ok(outcome)
    }

    pub(super) fn read(&mut self) -> Result<Ensemble> {
        self.read_first(self.count)
    }

    pub(super) fn read_first(&mut self, count: usize) -> Result<Ensemble> {
        self.backend.read(count)
    }

    /// How many steps to take between looks at the clock.
    pub(super) fn stretch(&self, trajectory: &Trajectory) -> usize {
        let work = if self.processor.is_hardware_gpu() { 1e12 } else { 1e9 };
        ((work / self.step_leaps(trajectory)) as usize / self.leap_work()).clamp(1, MOST_STEPS)
    }

    /// About how many leaps a step takes.
    pub(super) fn step_leaps(&self, trajectory: &Trajectory) -> f64 {
        let leaps = match self.engine.kernel.kind {
            Move::Kinetic => trajectory.mean_leaps(),
            Move::Implicit | Move::Automala => 12.0,
            kind => kind.least_leaps(self.model.dim(), 1) as f64,
        };
        leaps * f64::from(self.engine.kernel.turns)
    }

    /// About how many operations a leap of all chains takes. Those of the metric's two products run
    /// several times as fast as the rest.
    pub(super) fn leap_work(&self) -> usize {
        self.count * (plan::leap_work(&self.engine.program) + self.metric.work() / 2)
    }
}
