//! The user's own WGSL. It is checked on its own, so that an error shows the user's line.

use naga::valid::{Capabilities, ValidationFlags, Validator};
use naga::{AddressSpace, ArraySize, Handle, Module, ResourceBinding, Scalar, ScalarKind, Span};
use naga::{StorageAccess, Type, TypeInner};

use super::table::block;
use crate::data::{Data, Number, Wanted};
use crate::error::{Error, InputError, Result};
use crate::ir::{UserCall, UserShader};

/// Put before each of the user's names.
const PREFIX: &str = "user_";

/// naga recurses down a chain of operators, and a longer one can overflow a thread's stack.
const MOST_OPERATORS: usize = 500;

/// The position is a thread's own array, and longer ones can lose the device.
const MOST_DIM: u32 = 1024;

/// WGSL does not promise NaN, so a log density this low marks a point outside the support.
const OUTSIDE: f32 = -1e30;

pub const MOST_WGSL_BYTES: usize = 1 << 20;

const DENSITY: &str =
    "fn log_density(x: array<f32, N>, gradient: ptr<function, array<f32, N>>) -> f32";
const SCORE: &str = "fn score(x: array<f32, N>, sigma: f32) -> array<f32, N>";

pub struct Parsed {
    pub shader: UserShader,
    /// The length of `x`.
    pub dim: usize,
    pub notes: Vec<String>,
}

struct Source<'a> {
    origin: &'a str,
    text: &'a str,
}

/// Reads `text`, which errors call `origin`, and fills its buffers from `data`.
pub fn parse(origin: &str, text: &str, data: &Data, is_score: bool) -> Result<Parsed> {
    if text.len() > MOST_WGSL_BYTES {
        let cause = format!("{origin} is longer than the limit of {MOST_WGSL_BYTES} bytes");
        return Err(Error::input(cause, "put its data in buffers"));
    }
    let source = Source { origin, text: text.trim_start_matches('\u{feff}') };
    source.check_statements()?;
    let mut module = naga::front::wgsl::parse_str(source.text)
        .map_err(|error| rendered(error.emit_to_string_with_path(source.text, origin)))?;
    module.entry_points.clear();
    let info =
        Validator::new(ValidationFlags::all() - ValidationFlags::BINDINGS, Capabilities::empty())
            .validate(&module)
            .map_err(|error| rendered(error.emit_to_string_with_path(source.text, origin)))?;
    let dim = source.dim(&module, is_score)?;
    let (buffers, notes) = source.bind(&mut module, data)?;
    rename(&mut module, entry(is_score).0);
    let source =
        naga::back::wgsl::write_string(&module, &info, naga::back::wgsl::WriterFlags::empty())
            .map_err(|error| Error::input(format!("{origin}: {error}"), "write plain WGSL"))?;
    Ok(Parsed { shader: UserShader { source, text: text.into(), buffers, is_score }, dim, notes })
}

/// The name and the signature of the function that we call.
fn entry(is_score: bool) -> (&'static str, &'static str) {
    if is_score { ("score", SCORE) } else { ("log_density", DENSITY) }
}

/// The error for one of naga's reports.
fn rendered(report: String) -> Error {
    let (cause, excerpt) = report.split_once('\n').unwrap_or((&report, ""));
    let (cause, remedy) = (cause.trim_start_matches("error: ").into(), "correct the WGSL".into());
    InputError { cause, excerpt: Some(excerpt.into()), remedy }.into()
}

impl Source<'_> {
    fn fault(&self, span: Span, cause: &str, remedy: impl Into<String>) -> Error {
        let line = span.location(self.text).line_number;
        Error::input(format!("{}:{line}: {cause}", self.origin), remedy)
    }

    fn check_statements(&self) -> Result<()> {
        let (mut operators, mut last) = (0, ' ');
        for (at, c) in self.text.char_indices().filter(|(_, c)| !c.is_whitespace()) {
            let is_binary =
                "+-*/%&|^".contains(c) && (last.is_alphanumeric() || "_.)]".contains(last));
            (operators, last) = (if c == ';' { 0 } else { operators + usize::from(is_binary) }, c);
            if operators > MOST_OPERATORS {
                let cause =
                    format!("a statement has more than the limit of {MOST_OPERATORS} operators");
                return Err(self.fault(
                    (at..at + 1).into(),
                    &cause,
                    "use a loop, and put data in buffers",
                ));
            }
        }
        Ok(())
    }

    /// The length of `x`, if the function that we call is as it should be.
    fn dim(&self, module: &Module, is_score: bool) -> Result<usize> {
        let (name, signature) = entry(is_score);
        let remedy = format!("define `{signature}`, with N from 1 to {MOST_DIM}");
        let mut functions = module.functions.iter();
        let Some((handle, function)) = functions.find(|(_, f)| f.name.as_deref() == Some(name))
        else {
            return Err(Error::input(format!("{} has no function `{name}`", self.origin), remedy));
        };
        let inner = |ty: Handle<Type>| &module.types[ty].inner;
        let is_real = |ty| *inner(ty) == TypeInner::Scalar(Scalar::F32);
        let length = |ty| match *inner(ty) {
            TypeInner::Array { base, size: ArraySize::Constant(size), .. } if is_real(base) => {
                Some(size.get())
            }
            _ => None,
        };
        let dim = match (&function.arguments[..], &function.result) {
            ([x, second], Some(result)) => length(x.ty).filter(|&dim| match *inner(second.ty) {
                TypeInner::Pointer { base, space: AddressSpace::Function } => {
                    !is_score && length(base) == Some(dim) && is_real(result.ty)
                }
                _ => is_score && is_real(second.ty) && length(result.ty) == Some(dim),
            }),
            _ => None,
        };
        dim.filter(|&dim| dim <= MOST_DIM).map(|dim| dim as usize).ok_or_else(|| {
            self.fault(
                module.functions.get_span(handle),
                &format!("`{name}` has the wrong type"),
                remedy,
            )
        })
    }

    /// Gives each buffer its binding, and returns their words with the notes on any table.
    fn bind(&self, module: &mut Module, data: &Data) -> Result<(Vec<Vec<u32>>, Vec<String>)> {
        let (mut wanted, mut kinds) = (Vec::new(), Vec::new());
        for (_, global, &span) in module.global_variables.iter_mut_span() {
            if global.space == AddressSpace::Private {
                continue;
            }
            let (element, sizes) = match module.types[global.ty].inner {
                TypeInner::Array { base, size: ArraySize::Dynamic, .. } => (base, 1),
                _ => (global.ty, 0),
            };
            let (TypeInner::Scalar(scalar), AddressSpace::Storage { access: StorageAccess::LOAD }) =
                (&module.types[element].inner, global.space)
            else {
                let remedy =
                    "declare data as `var<storage> y: array<f32>`, or of one f32, i32 or u32";
                return Err(self.fault(span, "this variable is neither data nor private", remedy));
            };
            global.binding = Some(ResourceBinding { group: 1, binding: wanted.len() as u32 });
            let name = global.name.clone().unwrap_or_default();
            let columns = data.bound_columns(&name);
            wanted.push(Wanted {
                name,
                is_int: scalar.kind != ScalarKind::Float,
                sizes: vec![Number::Unknown; sizes * columns.clamp(1, 2)],
                bounds: [Number::Unknown, Number::Unknown],
            });
            kinds.push((scalar.kind, sizes == 0, span));
        }
        let data = data.bound(&wanted)?;
        let buffer = |(Wanted { name, .. }, (kind, is_scalar, span)): (
            &Wanted,
            (ScalarKind, bool, Span),
        )| {
            let values = data.get(name).map_or(&[][..], |entry| &entry.values);
            if values.is_empty() || is_scalar && values.len() > 1 {
                let cause = format!("the data has {} numbers for `{name}`", values.len());
                return Err(self.fault(span, &cause, "give it with `--data`, as it is declared"));
            }
            let word = |&x: &f64| match kind {
                ScalarKind::Float => Some((x as f32).to_bits()),
                ScalarKind::Sint => (f64::from(x as i32) == x).then_some(x as i32 as u32),
                _ => (f64::from(x as u32) == x).then_some(x as u32),
            };
            values.iter().map(word).collect::<Option<_>>().ok_or_else(|| {
                self.fault(
                    span,
                    &format!("`{name}` is given a number that its type cannot hold"),
                    "declare it f32",
                )
            })
        };
        Ok((wanted.iter().zip(kinds).map(buffer).collect::<Result<_>>()?, data.notes))
    }
}

/// naga's writer takes `f_` for `f`, so no other name may come near that of the `entry`.
fn rename(module: &mut Module, entry: &str) {
    let names = (module.functions.iter_mut().map(|(_, function)| &mut function.name))
        .chain(module.constants.iter_mut().map(|(_, constant)| &mut constant.name))
        .chain(module.overrides.iter_mut().map(|(_, constant)| &mut constant.name))
        .chain(module.global_variables.iter_mut().map(|(_, global)| &mut global.name));
    for name in names.flatten() {
        *name = format!("{PREFIX}{}{name}", if name == entry { "" } else { "item_" });
    }
    let types: Vec<_> = module.types.iter().map(|(handle, ty)| (handle, ty.clone())).collect();
    for (handle, Type { name, inner }) in types {
        // The names of built-in structures start with two underscores.
        if let Some(name) = name.filter(|name| !name.starts_with("__")) {
            module
                .types
                .replace(handle, Type { name: Some(format!("{PREFIX}type_{name}")), inner });
        }
    }
}

/// The statements that make `call`.
pub fn call_code(&UserCall { first, dim, .. }: &UserCall, is_score: bool) -> Vec<String> {
    let (length, results) = (dim - usize::from(is_score), first as usize + dim + 1);
    let each = |line: String| block(&format!("for (var i = 0u; i < {length}u; i++)"), vec![line]);
    let call = match is_score {
        true => vec![
            format!("gradient = {PREFIX}score(x, load({first}u + {length}u));"),
            format!("store({first}u + {dim}u, 0.0);"),
            format!("store({results}u + {length}u, 0.0);"),
        ],
        false => vec![
            format!("let value = {PREFIX}log_density(x, &gradient);"),
            format!("store({first}u + {dim}u, select(value, nan(), value <= {OUTSIDE:e}));"),
        ],
    };
    [
        ["x", "gradient"].map(|name| format!("var {name} = array<f32, {length}>();")).into(),
        each(format!("x[i] = load({first}u + i);")),
        call,
        each(format!("store({results}u + i, gradient[i]);")),
    ]
    .concat()
}
