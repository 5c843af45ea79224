//! From a Stan program and its data to a [`Model`].

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::ast::{Declaration, Program, declarations};
use super::run::{Console, Machine, Shape};
use super::source::{Checked, MAX_SOURCE_BYTES, Sources, Span};
use super::value::Value;
use super::wanted::wanted;
use super::{lexer, parser, priors};
use crate::data::Data;
use crate::error::{Error, Result};
use crate::ir::graph::{self, Site};
use crate::ir::{Real, Rounds};
use crate::model::generated::Traced;
use crate::model::{Builder, Frontend, MAX_DIM, Model};
use crate::text;

/// The most scalars that a draw may hold.
const MAX_REPORTED: usize = 10_000_000;

/// Room for the parser at its limit of nesting, whatever thread calls it.
const PARSER_STACK: usize = 32 << 20;

impl Model {
    /// Compiles a Stan program for the given data.
    ///
    /// ```
    /// use langevin::{Data, Model};
    ///
    /// let source = "data { real y; } parameters { real mu; } model { y ~ normal(mu, 1); }";
    /// let model = Model::from_stan(source, &Data::default().with_real("y", 3.0))?;
    /// assert_eq!(model.evaluate(&[1.0])?.1, [2.0]);
    /// # Ok::<(), langevin::Error>(())
    /// ```
    pub fn from_stan(source: &str, data: &Data) -> Result<Self> {
        Stan::parse("model", source, None)?.compile(data, |_| {})
    }

    /// Like [`Model::from_stan`], with [`Builder::skip_optimisation`].
    pub fn from_stan_unoptimised(source: &str, data: &Data) -> Result<Self> {
        Stan::parse("model", source, None)?.compile(data, Builder::skip_optimisation)
    }

    /// Compiles the Stan program in a file. `#include` looks in the file's folder.
    pub fn from_stan_file(path: impl AsRef<Path>, data: &Data) -> Result<Self> {
        let path = path.as_ref();
        let (name, text) = (path.display().to_string(), text::read(path, MAX_SOURCE_BYTES)?);
        Stan::parse(&name, &text, path.parent())?.compile(data, |_| {})
    }
}

/// A program with its data.
#[derive(Default)]
struct Stan {
    sources: Sources,
    program: Program,
    console: Console,
    /// The variables of `data` and `transformed data`.
    constants: Vec<Value>,
    /// The shapes of the parameters and the transformed parameters.
    reported: Vec<Shape>,
    generated_names: Vec<String>,
    sites: Vec<Span>,
    has_rejected_a_draw: AtomicBool,
}

impl Stan {
    fn parse(name: &str, text: &str, folder: Option<&Path>) -> Result<Self> {
        let mut sources = Sources::default();
        let program = lexer::tokenize(&mut sources, name, text, folder)
            .and_then(|tokens| stacker::grow(PARSER_STACK, || parser::parse(&tokens)))
            .map_err(|fault| sources.error(*fault))?;
        Ok(Self { sources, program, ..Self::default() })
    }

    fn compile(mut self, data: &Data, prepare: fn(&mut Builder)) -> Result<Model> {
        let mut data = data.bound(&Vec::from_iter(declarations(&self.program.data).map(wanted)))?;
        Model::trace(|builder| {
            prepare(builder);
            self.trace(&data, builder).map_err(|fault| self.sources.error(*fault))?;
            builder.notes = std::mem::take(&mut data.notes);
            Ok(Arc::new(self))
        })
    }

    fn trace(&mut self, data: &Data, builder: &mut Builder) -> Checked<()> {
        let program = &self.program;
        let mut machine = Machine::new(program, &self.console, &[], 0);
        for declaration in declarations(&program.data) {
            machine.read_data(declaration, data)?;
        }
        machine.top_level(&program.transformed_data)?;
        self.constants = machine.variables().to_vec();

        machine.start_tracing();
        let mut dim = 0;
        for declaration in declarations(&program.parameters) {
            let shape = machine.shape(declaration)?;
            let count = shape.free_count(declaration)?;
            dim += count;
            if dim > MAX_DIM {
                let cause = format!("the model has more than the limit of {MAX_DIM} parameters");
                return Err(declaration.span.fault(cause, "use fewer parameters"));
            }
            machine.declare_parameter(
                declaration,
                &shape,
                &builder.coordinates(&declaration.name, count),
            )?;
            self.reported.push(shape);
        }
        self.reported.extend(machine.top_level(&program.transformed_parameters)?);

        let mut room = MAX_REPORTED;
        let named = declarations(&program.parameters)
            .chain(declarations(&program.transformed_parameters))
            .zip(&self.reported);
        for (declaration, shape) in named {
            let numbers = machine.variables()[declaration.slot].numbers();
            for (name, number) in names(declaration, shape, &mut room)?.into_iter().zip(numbers) {
                builder.report(name, number);
            }
        }
        for declaration in declarations(&program.generated_quantities) {
            let shape = machine.sizes(declaration)?;
            self.generated_names.extend(names(declaration, &shape, &mut room)?);
        }
        machine.top_level(&program.model)?;
        self.sites = machine.into_sites();
        Ok(())
    }

    fn machine(&self, seed: u64) -> Machine<'_> {
        Machine::new(&self.program, &self.console, &self.constants, seed)
    }

    /// Runs `generated quantities` on the `reported` numbers, and returns its own numbers.
    fn run_generated(
        &self,
        machine: &mut Machine,
        mut reported: impl Iterator<Item = Real>,
    ) -> Checked<Vec<Real>> {
        for shape in &self.reported {
            machine.push(shape.fill(&mut reported));
        }
        machine.top_level(&self.program.generated_quantities)?;
        let mut numbers = Vec::with_capacity(self.generated_names.len());
        for variable in &machine.variables()[self.reported.len()..] {
            variable.for_each_number(&mut |number| numbers.push(number));
        }
        Ok(numbers)
    }
}

/// The names of a variable's scalars, if there is `room` for them in a draw.
fn names(declaration: &Declaration, shape: &Shape, room: &mut usize) -> Checked<Vec<String>> {
    *room = room.checked_sub(shape.count()).ok_or_else(|| {
        declaration.span.fault(
            format!("a draw would hold more than the limit of {MAX_REPORTED} numbers"),
            "make this variable local, by declaring it inside braces or in `model`",
        )
    })?;
    Ok(shape.names(&declaration.name))
}

impl Frontend for Stan {
    fn blame(&self, site: Site, cause: String, remedy: String) -> Error {
        match self.sites.get(site as usize).filter(|_| site > 0) {
            Some(span) => self.sources.error(*span.fault(cause, remedy)),
            None => Error::input(cause, remedy),
        }
    }

    fn unconstrain(&self, values: &Data) -> Result<Vec<Option<f64>>> {
        let parameters = || declarations(&self.program.parameters);
        if parameters().all(|parameter| values.get(&parameter.name).is_none()) {
            let names: Vec<&str> = parameters().map(|parameter| &*parameter.name).collect();
            let remedy = format!("give values for any of: {}", names.join(", "));
            return Err(Error::input("the starting values name no parameter", remedy));
        }
        let mut machine = self.machine(0);
        let mut point = Vec::new();
        for declaration in parameters() {
            let free = machine.read_start(declaration, values);
            point.extend(free.map_err(|fault| self.sources.error(*fault))?);
        }
        Ok(point)
    }

    fn generated_names(&self) -> Vec<String> {
        self.generated_names.clone()
    }

    fn generate(&self, reported: &[f64], seed: u64, generated: &mut [f64]) -> Result<()> {
        match self.run_generated(&mut self.machine(seed), reported.iter().map(|&x| x.into())) {
            Ok(numbers) => {
                for (slot, number) in generated.iter_mut().zip(numbers) {
                    *slot = number.value().unwrap_or(f64::NAN);
                }
            }
            // One unlucky draw among millions must not cost the whole run.
            Err(fault) if fault.is_about_values() => {
                generated.fill(f64::NAN);
                if !self.has_rejected_a_draw.swap(true, Ordering::Relaxed) {
                    let error = self.sources.error(*fault);
                    log::warn!("generated quantities are NaN in any draw where {error}");
                }
            }
            Err(fault) => return Err(self.sources.error(*fault)),
        }
        Ok(())
    }

    fn generating_steps(&self, reported: &[f64]) -> usize {
        let console = Console::silent();
        let mut machine = Machine::new(&self.program, &console, &self.constants, 0);
        // A fault only ends the count early. It is reported if a real draw meets it.
        drop(self.run_generated(&mut machine, reported.iter().map(|&x| x.into())));
        machine.steps()
    }

    fn unnormalised_priors(&self) -> Option<String> {
        priors::note(&self.program)
    }

    #[cfg(feature = "store")]
    fn origin(&self, number: &mut dyn FnMut(f64)) -> Option<Vec<&str>> {
        for value in self.constants.iter().take(declarations(&self.program.data).count()) {
            value.for_each_number(&mut |x| number(x.value().unwrap_or(f64::NAN)));
        }
        Some(self.sources.texts().collect())
    }

    fn trace_generated(&self) -> Option<Traced> {
        let mut machine = self.machine(0);
        machine.start_tracing_draws(self.reported.iter().map(Shape::count).sum());
        let (graph, numbers) = graph::record_checked(|| {
            self.run_generated(&mut machine, std::iter::repeat_with(graph::input))
        });
        let numbers = numbers.ok().filter(|_| !graph.overflowed)?;
        let (calls, functions) = machine.into_draws();
        Some(Traced { rounds: Rounds::new(&graph, &calls, &numbers)?, functions })
    }
}
