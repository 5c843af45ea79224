//! What a chain carries from step to step.

use fearless_simd::prelude::*;

use crate::adapt::{Factors, MAX_RANK, Metric, MetricForm};
use crate::math::product;
use crate::math::row::{Float, Row};

/// How a step picks its size and whom it accepts. Shaders get these as constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// The exact move, with one step size for all chains.
    Sample,
    /// Each chain adapts its own step size, and takes any great rise. Not exact.
    Search,
    /// A step of size zero that is always taken: it evaluates the model where the chains are.
    Settle,
}

impl Mode {
    pub const ALL: [Self; 3] = [Self::Sample, Self::Search, Self::Settle];
}

/// The order of a chain's scalars in memory. Shaders get these as constants.
#[derive(Clone, Copy, Debug)]
pub enum Scalar {
    LogDensity,
    StepSize,
    LogRatio,
    Acceptance,
    Moves,
    Invalid,
    Leaps,
    /// Where a GPU's chain stands between dispatches: its steps in the stretch, and leaps in the step.
    Done,
    Leap,
}

/// The vectors that last from step to step, in their order in memory. Shaders get these as constants.
#[derive(Clone, Copy, Debug)]
pub enum Kept {
    Position,
    /// Whitened: Aᵀ∇log π.
    Gradient,
    /// The move's own: see `Needs`.
    Memory,
}

impl Kept {
    pub const ALL: [Self; 3] = [Self::Position, Self::Gradient, Self::Memory];
}

pub const SCALARS: usize = Scalar::ALL.len();

impl Scalar {
    pub const ALL: [Self; 9] = [
        Self::LogDensity,
        Self::StepSize,
        Self::LogRatio,
        Self::Acceptance,
        Self::Moves,
        Self::Invalid,
        Self::Leaps,
        Self::Done,
        Self::Leap,
    ];

    /// Those that count over one stretch of steps and then start again.
    pub const COUNTERS: std::ops::Range<usize> = Self::Acceptance as usize..SCALARS;
}

/// A chain's scalars, on the host.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Tally {
    pub log_density: f64,
    /// The chain's own, in `Mode::Search`.
    pub step_size: f64,
    /// Of the last proposal.
    pub log_ratio: f64,
    /// The sum of the acceptance probabilities in the last stretch.
    pub acceptance: f64,
    /// Proposals accepted in the last stretch.
    pub moves: f64,
    /// Proposals in the last stretch whose log density or gradient was not finite.
    pub invalid: f64,
    /// Gradients in the last stretch.
    pub leaps: f64,
}

impl Tally {
    pub fn from_fn(read: impl Fn(usize) -> f64) -> Self {
        let [log_density, step_size, log_ratio, acceptance, moves, invalid, leaps] =
            std::array::from_fn(read);
        Self { log_density, step_size, log_ratio, acceptance, moves, invalid, leaps }
    }

    /// Counts an `earlier` stretch in with this one.
    pub fn include(&mut self, earlier: &Self) {
        self.acceptance += earlier.acceptance;
        self.moves += earlier.moves;
        self.invalid += earlier.invalid;
        self.leaps += earlier.leaps;
    }
}

/// The state of one tile of chains.
pub struct Tile<T> {
    pub scalars: [Row<T>; SCALARS],
    /// See `Kept`.
    pub vectors: Vec<Row<T>>,
}

/// The metric's `Factors` in the run's precision. The twin is `shaders/lib/metric.wgsl`.
pub struct Preconditioner<T> {
    form: MetricForm,
    rank: usize,
    values: Vec<T>,
}

impl<T: Float> Preconditioner<T> {
    pub fn new(metric: &Metric) -> Self {
        let Factors { form, rank, values } = metric.factors();
        Self { form, rank, values: values.into_iter().map(T::of).collect() }
    }

    /// `to = A from`, or `to = Aᵀ from`.
    #[inline(never)]
    pub fn apply<S: Simd>(&self, simd: S, transposed: bool, from: &[Row<T>], to: &mut [Row<T>]) {
        let diagonal = if self.form == MetricForm::Dense { 0 } else { from.len() };
        let (scales, matrices) = self.values.split_at(diagonal);
        let (mut first, mut second) = matrices.split_at(matrices.len() / 2);
        if transposed {
            (first, second) = (second, first);
        }
        simd.vectorize(
            #[inline(always)]
            || {
                for ((to, from), &scale) in to.iter_mut().zip(from).zip(scales) {
                    for part in T::PARTS {
                        to.set(part, from.get(simd, part) * scale);
                    }
                }
                match self.form {
                    MetricForm::Diagonal => {}
                    MetricForm::LowRank => {
                        let projections = &mut [Row::default(); MAX_RANK][..self.rank];
                        product::multiply(simd, second, from, projections);
                        product::add_transposed(simd, first, projections, to);
                    }
                    MetricForm::Dense => product::multiply(simd, first, from, to),
                }
            },
        );
    }
}
