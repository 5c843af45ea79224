//! The Markov moves on the CPU. Each has a twin of the same name in `shaders/kernel/`.
//!
//! A move works in whitened coordinates, and neither draws random numbers nor calls the gradient. In
//! each leap of a step:
//!
//! 1. `noise` fills the vector `Noise`;
//! 2. the move's `before_gradient` sets `Shift`, the way from the position to the proposal;
//! 3. the driver evaluates the model there, and whitens the gradient into `Latest`;
//! 4. the move's `after_gradient` says whether the step is over. By then the local `GAIN` must be the
//!    log of the forward proposal's density over the reverse one's.
//!
//! Then `metropolis` accepts or rejects.

pub mod automala;
mod barker;
pub mod bridge;
mod chain;
pub mod diffusion;
pub mod implicit;
mod inertial;
mod kinetic;
pub mod manifold;
pub mod metropolis;
pub mod noise;
mod overdamped;
pub mod rms;
mod state;
mod trajectory;

use fearless_simd::prelude::*;

pub use chain::{Chain, GAIN, Slots, Step};
pub use noise::Law;
pub use state::{Kept, Mode, Preconditioner, SCALARS, Scalar, Tally, Tile};
pub use trajectory::{LEAP_STRIDE, MAX_LEAPS, Trajectory};

use crate::math::row::Float;

/// How a proposal is made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Move {
    #[default]
    Kinetic,
    Overdamped,
    Barker,
    Implicit,
    Automala,
    Manifold,
    Rms,
    Inertial,
    Bridge,
    Diffusion,
}

/// A move with its options. Shaders get them as constants.
#[derive(Clone, Debug, PartialEq)]
pub struct Kernel {
    pub kind: Move,
    /// If not, every valid proposal is taken.
    pub is_adjusted: bool,
    pub law: Law,
    /// The overdamped drift is this times h∇log π, and if tamed it is divided by 1 + h‖∇log π‖.
    pub drift: f64,
    pub is_tamed: bool,
    /// The weight of the new gradient in an implicit step.
    pub theta: f64,
    /// The exponent at which the time step falls.
    pub decay: f64,
    /// The overdamped move takes this many blocks in turn. If there are any, each coordinate names its
    /// own, or a number past the last if it never moves.
    pub turns: u32,
    pub blocks: Vec<u32>,
    pub path: bridge::Path,
    pub descent: diffusion::Descent,
}

impl Default for Kernel {
    fn default() -> Self {
        Self {
            kind: Move::Kinetic,
            is_adjusted: true,
            law: Law::Normal,
            drift: 1.0,
            is_tamed: false,
            theta: 0.5,
            decay: 0.0,
            turns: 1,
            blocks: Vec::new(),
            path: Default::default(),
            descent: Default::default(),
        }
    }
}

/// The room that a move needs for one chain.
#[derive(Clone, Copy)]
pub struct Needs {
    /// The length of `Spare`.
    pub spare: usize,
    /// How many of its first numbers are fresh uniforms at the start of a step.
    pub uniforms: usize,
    /// How many of its first numbers become the chain's `Memory` when a proposal is accepted.
    pub memory: usize,
    /// Scalars that start each step at zero, `GAIN` among them.
    pub locals: usize,
}

impl Move {
    pub fn needs(self, dim: usize) -> Needs {
        let (spare, uniforms, memory, locals) = match self {
            Self::Kinetic | Self::Overdamped => (0, 0, 0, 1),
            Self::Barker => (dim, dim, 0, 1),
            Self::Implicit => (dim, 0, 0, 3),
            Self::Automala => (2 + 2 * dim, 2, 0, 6),
            Self::Manifold => (dim * dim + dim, 0, dim * dim, 1),
            Self::Rms | Self::Inertial => (dim, 0, dim, 1),
            Self::Bridge => (2 * dim, 0, 0, 3),
            Self::Diffusion => (diffusion::MEMORIES, 0, diffusion::MEMORIES, 3),
        };
        Needs { spare, uniforms, memory, locals }
    }

    /// The leaps of a step whose trajectory has `leaps`. Implicit and autoMALA steps take at least this.
    pub fn least_leaps(self, dim: usize, leaps: usize) -> usize {
        match self {
            Self::Kinetic | Self::Bridge | Self::Diffusion => leaps,
            Self::Manifold => dim + 1,
            _ => 1,
        }
    }
}

/// Runs `$function` of the step's move on each part of the tile, and passes its results to `$then`.
macro_rules! each_part {
    ($simd:ident, $step:ident, $function:ident, $then:expr) => {
        $simd.vectorize(
            #[inline(always)]
            || {
                for part in T::PARTS {
                    let chain = &mut Chain::new($simd, $step, part);
                    $then(match chain.kernel.kind {
                        Move::Kinetic => kinetic::$function(chain),
                        Move::Overdamped => overdamped::$function(chain),
                        Move::Barker => barker::$function(chain),
                        Move::Implicit => implicit::$function(chain),
                        Move::Automala => automala::$function(chain),
                        Move::Manifold => manifold::$function(chain),
                        Move::Rms => rms::$function(chain),
                        Move::Inertial => inertial::$function(chain),
                        Move::Bridge => bridge::$function(chain),
                        Move::Diffusion => diffusion::$function(chain),
                    });
                }
            },
        )
    };
}

#[inline(never)]
pub fn before_gradient<S: Simd, T: Float>(simd: S, step: &mut Step<T>) {
    each_part!(simd, step, before_gradient, |()| ());
}

/// Whether every chain of the tile has ended its step. One that ends early must then stand still.
#[inline(never)]
pub fn after_gradient<S: Simd, T: Float>(simd: S, step: &mut Step<T>) -> bool {
    let mut are_done = true;
    each_part!(simd, step, after_gradient, |is_done: bool| are_done &= is_done);
    are_done
}
