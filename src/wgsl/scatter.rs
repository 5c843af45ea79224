//! Scatter-add without atomics, which for floats are neither portable nor repeatable.
//!
//! Where two tiles of a table would add to one slot, each adds to a partial sum of its own. A later
//! phase, `reduce` in `shaders/lib/slots.wgsl`, adds those up in a fixed order and clears them, so
//! all tables use the same slots for them.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::ir::{Address, Effect, Slot, Table};

/// How a table's rows are shared among threads.
#[derive(Clone, Copy)]
pub struct Tiling {
    pub tiles: usize,
    /// The most rows in a tile.
    pub rows: usize,
    /// Whether tiles take rows in turn, or in blocks.
    pub is_interleaved: bool,
}

impl Tiling {
    fn tile_of(self, row: usize) -> usize {
        if self.is_interleaved { row % self.tiles } else { row / self.rows }
    }

    /// The tile and first slot of each use of `address`.
    fn uses(self, address: &Address, rows: usize) -> impl Iterator<Item = (usize, Slot)> {
        let is_fixed = matches!(address, Address::Fixed(_));
        (0..if is_fixed { self.tiles } else { rows })
            .map(move |i| (if is_fixed { i } else { self.tile_of(i) }, address.at(i)))
    }
}

/// Where an effect writes.
pub enum Destination {
    Rows(Address),
    /// One place for all the rows of a tile: `first + stride × tile`.
    Tile {
        first: Slot,
        stride: usize,
    },
}

impl Destination {
    pub fn of(address: &Address) -> Self {
        match *address {
            Address::Fixed(first) => Self::Tile { first, stride: 0 },
            _ => Self::Rows(address.clone()),
        }
    }
}

pub struct Scatter {
    /// One for each effect.
    pub destinations: Vec<Destination>,
    /// The partial sums of each slot that has any.
    pub partials: BTreeMap<Slot, Vec<Slot>>,
    /// The slot after the last partial sum.
    pub end: Slot,
}

impl Scatter {
    /// Partial sums take the slots from `first_free` on.
    pub fn new(table: &Table, tiling: Tiling, first_free: Slot) -> Self {
        let mut scatter =
            Self { destinations: Vec::new(), partials: BTreeMap::new(), end: first_free };
        for (effect, is_contested) in table.effects.iter().zip(contested(table, tiling)) {
            let destination = if is_contested {
                scatter.privatise(effect, tiling, table.rows)
            } else {
                Destination::of(effect.address())
            };
            scatter.destinations.push(destination);
        }
        scatter
    }

    fn privatise(&mut self, effect: &Effect, tiling: Tiling, rows: usize) -> Destination {
        let (first, width) = (self.end, effect.width());
        let mut own = FxHashMap::default();
        let partial = |(tile, slot): (usize, Slot)| {
            *own.entry((tile, slot)).or_insert_with(|| {
                for k in 0..width as Slot {
                    self.partials.entry(slot + k).or_default().push(self.end + k);
                }
                self.end += width as Slot;
                self.end - width as Slot
            })
        };
        let slots = tiling.uses(effect.address(), rows).map(partial).collect();
        match effect.address() {
            Address::Fixed(_) => Destination::Tile { first, stride: width },
            _ => Destination::Rows(Address::of(slots)),
        }
    }
}

/// For each effect, whether it adds to a slot that more than one tile adds to.
fn contested(table: &Table, tiling: Tiling) -> Vec<bool> {
    const SEVERAL: usize = usize::MAX;
    let additions = |effect: &'_ Effect| {
        let is_shared = tiling.tiles > 1 && !matches!(effect, Effect::Store(..));
        let uses = tiling.uses(effect.address(), table.rows).take_while(|_| is_shared);
        let width = effect.width() as Slot;
        uses.flat_map(|(tile, slot)| (slot..slot + width).map(move |slot| (tile, slot)))
            .collect::<Vec<_>>()
    };
    let additions: Vec<_> = table.effects.iter().map(additions).collect();
    let mut owners = FxHashMap::default();
    for &(tile, slot) in additions.iter().flatten() {
        let owner = owners.entry(slot).or_insert(tile);
        if *owner != tile {
            *owner = SEVERAL;
        }
    }
    additions.iter().map(|uses| uses.iter().any(|(_, slot)| owners[slot] == SEVERAL)).collect()
}
