//! Declared variables whose values come from a file: data, and starting values.

use rustc_hash::FxHashSet;

use super::Machine;
use super::shape::{Constraint, Element, Form, Shape, element_name, nest};
use crate::data::{Data, Entry};
use crate::ir::Real;
use crate::stan::ast::{Declaration, declarations};
use crate::stan::source::{Checked, Span, suggest};
use crate::stan::value::Value;

const LISTED_COLUMNS: usize = 40;

impl Machine<'_> {
    /// Declares a variable of the `data` block.
    pub fn read_data(&mut self, declaration: &Declaration, data: &Data) -> Checked<()> {
        let Declaration { name, span, .. } = declaration;
        let shape = self.shape(declaration)?;
        let value = match data.get(name) {
            Some(entry) => read(entry, &shape, name, *span)?,
            None if shape.count() == 0 => shape.undefined(),
            None => {
                let otherwise = match data.names().next() {
                    _ if !data.headings.is_empty() => &format!(
                        "make it with `--bind {name}=...`, of a number or of these columns: {}",
                        data.headings[..data.headings.len().min(LISTED_COLUMNS)].join(", ")
                    ),
                    Some(_) => "add it to the data",
                    None => "no data was given: name a file with `--data`",
                };
                let declared: FxHashSet<&str> =
                    declarations(&self.program.data).map(|other| &*other.name).collect();
                let unused = data.names().filter(|given| !declared.contains(given));
                let remedy = suggest(name, unused, otherwise);
                return Err(span.fault(format!("the data has no `{name}`"), remedy));
            }
        };
        self.check(declaration, &shape, &value)?;
        self.push(value);
        Ok(())
    }

    /// Declares a parameter at its starting value, and returns its coordinates, if it has one.
    pub fn read_start(
        &mut self,
        declaration: &Declaration,
        values: &Data,
    ) -> Checked<Vec<Option<f64>>> {
        let Declaration { name, span, .. } = declaration;
        let Some(entry) = values.get(name) else {
            let shape = self.sizes(declaration)?;
            self.push(shape.undefined());
            return Ok(vec![None; shape.free_count(declaration)?]);
        };
        let shape = self.shape(declaration)?;
        if shape.total(&|leaf| usize::from(has_undefined_limit(&leaf.constraint))) > 0 {
            let cause = format!("the constraint on `{name}` depends on a parameter with no start");
            return Err(span.fault(cause, "give starting values for both, or for neither"));
        }
        let value = read(entry, &shape, name, *span)?;
        self.check(declaration, &shape, &value)?;
        let mut free = Vec::new();
        shape.visit(&value, &mut |leaf, ordinal, value| -> Checked<()> {
            free.extend(leaf.unconstrain(ordinal, value).into_iter().map(Real::value));
            Ok(())
        })?;
        if !free.iter().flatten().all(|coordinate| coordinate.is_finite()) {
            let cause = format!("the start of `{name}` is on the edge of its range, or not finite");
            return Err(span.fault(cause, "start it strictly inside"));
        }
        self.push(value);
        Ok(free)
    }
}

fn has_undefined_limit(constraint: &Constraint) -> bool {
    let (Constraint::Bounds(lists) | Constraint::Affine(lists)) = constraint else { return false };
    lists.iter().flatten().any(|limit| limit.value().is_some_and(f64::is_nan))
}

fn read(entry: &Entry, shape: &Shape, name: &str, span: Span) -> Checked<Value> {
    let sizes = shape.sizes();
    if shape.count() == 0 && entry.values.is_empty() && entry.tuples.is_empty() {
        return Ok(shape.undefined());
    } else if entry.shape != sizes {
        let (given, declared) = (describe(&entry.shape), describe(&sizes));
        let cause = format!("`{name}` is declared as {declared}, but is given as {given}");
        return Err(span.fault(cause, reshaping(&entry.shape, &sizes)));
    }
    match &shape.element {
        Element::Leaf(leaf) if entry.tuples.is_empty() => {
            if leaf.form == Form::Int {
                check_ints(entry, name, span)?;
            }
            Ok(shape.fill(&mut entry.values.iter().map(|&x| x.into())))
        }
        Element::Tuple(fields)
            if entry.values.is_empty() && entry.tuples.iter().all(|t| t.len() == fields.len()) =>
        {
            nest(&sizes, 0, &mut |ordinal| {
                let tuple = element_name(name, &sizes, ordinal);
                let given = entry.tuples[ordinal].iter().zip(fields).zip(1..);
                let values =
                    given.map(|((x, shape), k)| read(x, shape, &format!("{tuple}.{k}"), span));
                values.collect::<Checked<_>>().map(Value::tuple)
            })
        }
        Element::Leaf(_) => {
            Err(span.fault(format!("`{name}` is given as a tuple"), "give numbers in its place"))
        }
        Element::Tuple(fields) => Err(span.fault(
            format!("`{name}` is not given as a tuple of {} fields", fields.len()),
            r#"write a tuple as an object, as in {"1": 0.5, "2": [1, 2]}"#,
        )),
    }
}

fn check_ints(entry: &Entry, name: &str, span: Span) -> Checked<()> {
    let unfit = entry.values.iter().position(|&x| f64::from(x as i32) != x);
    let Some(ordinal) = unfit.or(entry.first_real) else { return Ok(()) };
    let (name, value) = (element_name(name, &entry.shape, ordinal), entry.values[ordinal]);
    Err(if unfit.is_some() && value.fract() == 0.0 {
        span.fault(format!("`{name}` is {value}, which is too large for an int"), "declare it real")
    } else {
        span.fault(
            format!("`{name}` is declared int, but is given as the real {value:?}"),
            "write a whole number with no decimal point, or declare it real",
        )
    })
}

fn describe(sizes: &[usize]) -> String {
    match sizes {
        [] => "a single value".into(),
        [length] => format!("a list of length {length}"),
        _ => {
            let sizes: Vec<String> = sizes.iter().map(usize::to_string).collect();
            format!("an array of {}", sizes.join(" by "))
        }
    }
}

fn reshaping(given: &[usize], declared: &[usize]) -> &'static str {
    match (given, declared) {
        ([], [1]) => "put brackets around the value, as a list of one needs them too",
        ([1], []) => "take the brackets off the value",
        ([length], [rows, 1]) if length == rows => "put brackets around each value, as it is a row",
        ([a, b], [c, d]) if (a, b) == (d, c) => "transpose it: each inner list is one row",
        _ => "correct the values, or the sizes that the declaration names",
    }
}
