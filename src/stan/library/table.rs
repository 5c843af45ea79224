//! The table of overloads, and how a Rust closure with typed arguments becomes one.

use std::collections::BTreeMap;

use rand::Rng;

use super::Result;
use super::argument::{Argument, Output};
use crate::stan::value::Value;

/// Gives `None` for arguments of other types than the overload's.
type Run = dyn Fn(&[Value], &mut dyn Rng) -> Option<Result<Value>> + Send + Sync;

pub struct Overload {
    /// The types of the arguments, for error messages.
    pub types: Vec<&'static str>,
    pub run: Box<Run>,
}

#[derive(Default)]
pub struct Table(BTreeMap<String, Vec<Overload>>);

impl Table {
    pub fn get(&self, name: &str) -> Option<(&str, &[Overload])> {
        self.0.get_key_value(name).map(|(name, overloads)| (name.as_str(), overloads.as_slice()))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// Adds an overload, to be tried after the earlier ones of that name. `function` is a closure
    /// of [`Argument`]s, after a first `&mut dyn Rng` if it draws random numbers.
    pub fn add<Signature>(&mut self, name: &str, function: impl Function<Signature>) {
        self.insert(name, function.overload());
    }

    pub fn insert(&mut self, name: &str, overload: Overload) {
        self.0.entry(name.into()).or_default().push(overload);
    }
}

/// A closure that can be an overload. `Signature` only tells the implementations apart.
pub trait Function<Signature> {
    fn overload(self) -> Overload;
}

/// Marks the signature of a closure that draws random numbers.
pub struct Random;

macro_rules! functions {
    ($(($($value:ident: $type:ident),*))*) => {$(
        impl<Closure, Out, $($type: Argument),*> Function<($($type,)*)> for Closure
        where
            Closure: Fn($($type),*) -> Out + Send + Sync + 'static,
            Out: Output,
        {
            fn overload(self) -> Overload {
                let ignoring = move |_: &mut dyn Rng, $($value: $type),*| self($($value),*);
                Function::<(Random, ($($type,)*))>::overload(ignoring)
            }
        }

        impl<Closure, Out, $($type: Argument),*> Function<(Random, ($($type,)*))> for Closure
        where
            Closure: Fn(&mut dyn Rng, $($type),*) -> Out + Send + Sync + 'static,
            Out: Output,
        {
            fn overload(self) -> Overload {
                let run = move |arguments: &[Value], rng: &mut dyn Rng| {
                    let [$($value),*] = arguments else { return None };
                    Some(self(rng, $($type::take($value)?),*).into_value())
                };
                Overload { types: vec![$($type::TYPE),*], run: Box::new(run) }
            }
        }
    )*};
}

functions! {
    ()
    (a: A)
    (a: A, b: B)
    (a: A, b: B, c: C)
    (a: A, b: B, c: C, d: D)
    (a: A, b: B, c: C, d: D, e: E)
    (a: A, b: B, c: C, d: D, e: E, f: F)
    (a: A, b: B, c: C, d: D, e: E, f: F, g: G)
}
