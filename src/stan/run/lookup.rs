//! Indices that differ between draws, in traced generated quantities.
//!
//! Every place that such indices can mean is read or written, under the condition that they do.

use super::Machine;
use super::branch::choose;
use super::draw::untraceable;
use super::index::{Pick, read, write};
use crate::ir::Real;
use crate::stan::source::{Checked, Span};
use crate::stan::value::Value;

/// Selecting among more places than this is slower than interpreting.
const MOST_PLACES: usize = 256;

/// Known indices, and 1 where they are the ones meant.
type Place = (Vec<Pick>, Real);

impl Machine<'_> {
    /// Whether any of the picks from `start` on differs between draws.
    #[inline]
    pub(super) fn picks_vary(&self, start: usize) -> bool {
        self.draws.is_some() && self.picks[start..].iter().any(|x| matches!(x, Pick::Varying(_)))
    }

    /// Reads `container` at the picks from `start` on, and removes them.
    pub(super) fn read_varying(
        &mut self,
        container: &Value,
        start: usize,
        span: Span,
    ) -> Checked<Value> {
        let mut chosen = None;
        for (picks, is_meant) in self.places(container, start, span)? {
            let part = read(container, &picks).map_err(|_| untraceable(span))?;
            self.spend(part.extent(), span)?;
            chosen = match chosen {
                Some(other) => choose(is_meant, &part, &other),
                None => Some(part),
            };
        }
        chosen.ok_or_else(|| untraceable(span))
    }

    /// Writes to the variable at `position` of the stack, likewise.
    pub(super) fn write_varying(
        &mut self,
        position: usize,
        start: usize,
        value: &Value,
        span: Span,
    ) -> Checked<()> {
        let places = self.places(&self.stack[position].clone(), start, span)?;
        for (picks, is_meant) in places {
            self.spend(value.extent(), span)?;
            self.journal.note(&self.stack, position, &picks);
            let variable = &mut self.stack[position];
            let new = read(variable, &picks).ok().and_then(|old| choose(is_meant, value, &old));
            new.and_then(|new| write(variable, &picks, new).ok())
                .ok_or_else(|| untraceable(span))?;
        }
        Ok(())
    }

    /// The places in `container` that the picks can mean. Points at which they mean none fail.
    fn places(&mut self, container: &Value, start: usize, span: Span) -> Checked<Vec<Place>> {
        self.enter(span);
        let picks = self.picks.split_off(start);
        let known =
            |pick: &Pick| if let Pick::Varying(_) = pick { Pick::One(1) } else { pick.clone() };
        let first: Vec<Pick> = picks.iter().map(known).collect();
        let mut places = vec![(first.clone(), Real::ONE)];
        for (depth, pick) in picks.iter().enumerate() {
            let Pick::Varying(index) = *pick else { continue };
            let at = |picks: &[Pick], k: i32| {
                let mut picks = picks.to_vec();
                picks[depth] = Pick::One(k);
                picks
            };
            let inside = (1..).take_while(|&k| read(container, &at(&first, k)).is_ok());
            let size = inside.take(MOST_PLACES + 1).count();
            if size == 0 || size * places.len() > MOST_PLACES {
                return Err(untraceable(span));
            }
            self.require(index.ge(1.0) * index.le(size as f64));
            let each = (1..=size as i32).map(|k| (k, index.equals(f64::from(k))));
            places = each
                .flat_map(|(k, is_k)| {
                    places.iter().map(move |(picks, is_meant)| (at(picks, k), is_k.when(*is_meant)))
                })
                .collect();
        }
        Ok(places)
    }
}
