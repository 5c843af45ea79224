//! Stan's built-in functions and operators, by name.
//!
//! The mathematics lives in [`crate::model`]. This module adds what is Stan's: the names, the
//! overloads, vectorisation, and errors for arguments that are known to be wrong.

mod argument;
mod categorical;
mod container;
mod continuous;
mod covariance;
mod discrete;
mod domain;
mod elementwise;
mod gaussian_process;
mod glm;
mod matrix;
mod multivariate;
mod operator;
mod random;
mod reduction;
mod refusal;
mod scalar;
mod slice;
mod sparse;
mod spectral;
mod state_space;
mod table;
#[cfg(test)]
mod tests;
mod transform;
mod univariate;

use std::sync::LazyLock;

pub use domain::is_outside_domain;
use rand::Rng;
pub use refusal::refusal;
use table::{Overload, Table};

use super::types::Type;
use super::value::Value;

/// A value, or what is wrong with the arguments. The caller adds the function's name.
type Result<T> = std::result::Result<T, String>;

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let mut table = Table::default();
    operator::register(&mut table);
    scalar::register(&mut table);
    container::register(&mut table);
    slice::register(&mut table);
    reduction::register(&mut table);
    matrix::register(&mut table);
    spectral::register(&mut table);
    sparse::register(&mut table);
    gaussian_process::register(&mut table);
    continuous::register(&mut table);
    discrete::register(&mut table);
    glm::register(&mut table);
    categorical::register(&mut table);
    multivariate::register(&mut table);
    covariance::register(&mut table);
    state_space::register(&mut table);
    transform::register(&mut table);
    table
});

/// A built-in function, with all its overloads.
#[derive(Clone, Copy)]
pub struct Builtin {
    name: &'static str,
    overloads: &'static [Overload],
}

impl std::fmt::Debug for Builtin {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name)
    }
}

/// The function of this name. `_lupdf` and `_lupmf` are the full densities, constants included.
pub fn lookup(name: &str) -> Option<Builtin> {
    let normalised = name.replace("_lupdf", "_lpdf").replace("_lupmf", "_lpmf");
    TABLE.get(&normalised).map(|(name, overloads)| Builtin { name, overloads })
}

/// Every function's name, in alphabetical order.
pub fn names() -> impl Iterator<Item = &'static str> {
    TABLE.names()
}

impl Builtin {
    /// Calls the first overload that takes `arguments`. Only an `_rng` function draws from `rng`.
    pub fn call(&self, arguments: &[Value], rng: &mut dyn Rng) -> Result<Value> {
        match self.overloads.iter().find_map(|overload| (overload.run)(arguments, rng)) {
            Some(result) => result.map_err(|cause| format!("in `{}`, {cause}", self.name)),
            None => Err(self.mismatch(arguments)),
        }
    }

    /// The type of the result, for the few functions that refuse arguments of these `types` when
    /// every size and every number in them is 1.
    pub fn declared_result(&self, types: &[Type]) -> Type {
        match self.name {
            "csr_matrix_times_vector" => Type::Vector,
            "csr_to_dense_matrix" => Type::Matrix,
            "uniform_rng" | "beta_proportion_rng" => {
                Type::Real.in_array(usize::from(!types.iter().all(Type::is_scalar)))
            }
            name => types.first().and_then(|x| transform::result(name, x)).unwrap_or(Type::Unknown),
        }
    }

    /// Whether it draws random numbers.
    pub fn is_random(&self) -> bool {
        self.name.ends_with("_rng")
    }

    /// The sizes of what an `_rng` function draws from `arguments`, as far as its type has any.
    pub fn drawn_sizes(&self, arguments: &[Value]) -> Vec<usize> {
        match (self.name, arguments) {
            ("hmm_latent_rng", [Value::Matrix(log_omega), ..]) => vec![log_omega.cols()],
            ("bernoulli_logit_glm_rng", [Value::RowVector(_), alpha, _]) => alpha.sizes(),
            ("lkj_corr_rng" | "lkj_corr_cholesky_rng", &[Value::Int(side), _]) => {
                vec![side.max(0) as usize; 2]
            }
            _ => arguments.iter().map(Value::sizes).find(|x| !x.is_empty()).unwrap_or_default(),
        }
    }

    fn mismatch(&self, arguments: &[Value]) -> String {
        let given: Vec<String> = arguments.iter().map(Value::type_name).collect();
        let taken: Vec<String> = self
            .overloads
            .iter()
            .map(|overload| format!("({})", overload.types.join(", ")))
            .collect();
        format!(
            "`{}` cannot take ({}); it takes {}",
            self.name,
            given.join(", "),
            taken.join(" or ")
        )
    }
}
