//! Paring a recurrence down to what must run in order.
//!
//! An interpreter pays for each operation once a run, so in runs of a row or two that cost is most of
//! the time. Work that does not wait for the recurrence moves to maps before it, and work that it
//! does not wait for moves to maps after it.

use rustc_hash::FxHashSet;

use super::body::{Body, needed};
use super::program::{Address, Effect, Instr, Slot, Stage, Table};

/// Longer runs than this, on average, gain nothing.
const LONGEST_RUN: usize = 4;

const LEAST_ROWS: usize = 8;

/// The stages that replace a sweep of short runs. New slots are taken from `slots` on.
pub fn peel(stage: &Stage, slots: &mut usize) -> Option<Vec<Stage>> {
    let Stage::Sweep { tables, runs } = stage else { return None };
    if runs.iter().map(|run| run.rows.len()).sum::<usize>() > LONGEST_RUN * runs.len() {
        return None;
    }
    let (mut read, mut written) = (FxHashSet::default(), FxHashSet::default());
    for table in tables {
        read.extend(table.body.iter().flat_map(|instr| reads(instr, table.rows)));
        written.extend(table.effects.iter().flat_map(|effect| writes(effect, table.rows)));
    }
    let (mut before, mut within, mut after) = (Vec::new(), Vec::new(), Vec::new());
    for table in tables {
        let (urgent, late): (Vec<_>, Vec<_>) = table.effects.iter().cloned().partition(|effect| {
            table.rows < LEAST_ROWS || writes(effect, table.rows).any(|slot| read.contains(&slot))
        });
        let waits =
            table.reaches(|instr| reads(instr, table.rows).any(|slot| written.contains(&slot)));
        let (early, rest) = split(table, &waits, &urgent, slots);
        before.push(Body::of(table).finish(early, table.site));
        within.push(Body::of(&rest).finish(urgent, table.site));
        after.push(Body::of(&rest).finish(late, table.site));
    }
    let maps =
        |tables: Vec<Table>| tables.into_iter().filter(|t| !t.effects.is_empty()).map(Stage::Map);
    let runs = runs.iter().filter(|run| !within[run.table].effects.is_empty()).cloned().collect();
    Some(maps(before).chain([Stage::Sweep { tables: within, runs }]).chain(maps(after)).collect())
}

/// The stores of the last values that need not wait, and the table with loads in their place.
fn split(
    table: &Table,
    waits: &[bool],
    urgent: &[Effect],
    slots: &mut usize,
) -> (Vec<Effect>, Table) {
    let mut is_last = vec![false; waits.len()];
    urgent.iter().for_each(|effect| is_last[effect.value()] = true);
    let used = needed(&table.body, urgent.iter().map(Effect::value));
    for (value, instr) in table.body.iter().enumerate() {
        if let (true, &Instr::Apply(_, a, b)) = (used[value] && waits[value], instr) {
            (is_last[a], is_last[b]) = (true, true);
        }
    }
    let (mut stores, mut body) = (Vec::new(), table.body.clone());
    for (value, instr) in body.iter_mut().enumerate() {
        let is_work = matches!(
            instr,
            Instr::Apply(..) | Instr::Dot(..) | Instr::Load(Address::Listed { .. })
        );
        if table.rows >= LEAST_ROWS && is_work && is_last[value] && !waits[value] {
            let address = Address::Strided { first: *slots as Slot, stride: 1 };
            *slots += table.rows;
            stores.push(Effect::Store(address.clone(), value));
            *instr = Instr::Load(address);
        }
    }
    (stores, Table { body, effects: Vec::new(), ..*table })
}

fn reads(instr: &Instr, rows: usize) -> impl Iterator<Item = Slot> {
    let width = if let Instr::Dot(matrix, _) = instr { matrix.columns } else { 1 };
    instr.address().into_iter().flat_map(move |address| cells(address, width, rows))
}

fn writes(effect: &Effect, rows: usize) -> impl Iterator<Item = Slot> {
    cells(effect.address(), effect.width(), rows)
}

fn cells(address: &Address, width: usize, rows: usize) -> impl Iterator<Item = Slot> {
    let rows = if address.varies() { rows } else { 1 };
    (0..rows).flat_map(move |row| address.at(row)..address.at(row) + width as Slot)
}
