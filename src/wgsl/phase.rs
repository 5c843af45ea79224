//! A program as phases. The tiles of one phase run side by side; all end before the next begins.

use std::collections::BTreeMap;
use std::ops::Range;

use super::SUM_BLOCK;
use super::pool::Pool;
use super::scatter::{Scatter, Tiling};
use super::table::{batch_code, block, row_code, row_turns, tile_code};
use super::user::call_code;
use crate::ir::{Effect, Program, Run, Slot, Stage, Table};

/// A dispatch has at most this many workgroups along one axis.
pub const MOST_GROUPS: usize = 65_535;

/// A tile in its own dispatch should have at least this many operations, to pay for its sums.
const LEAST_TILE_WORK: usize = 2048;

/// Tiles that write many slots are few enough for about this many partial sums a chain.
const MOST_PARTIALS: usize = 1 << 17;

/// How the threads of one chain share its gradient.
#[derive(Clone, Copy)]
pub enum Sharing {
    /// This many lanes run every phase, within one dispatch.
    Lanes(usize),
    /// A phase is a dispatch of about `tiles` tiles, none of more than `turns` loop turns.
    Dispatches { tiles: usize, turns: usize },
}

pub struct Phase {
    pub tiles: usize,
    /// The most loop turns that a tile takes.
    pub turns: usize,
    /// Statements in `tile`.
    pub calls: Vec<String>,
}

pub struct Phases {
    pub phases: Vec<Phase>,
    /// The functions that they call.
    pub functions: Vec<String>,
    pub pool: Pool,
    /// The slots in use, partial sums included.
    pub slots: Slot,
    first_partial: Slot,
    sharing: Sharing,
}

impl Phases {
    /// Partial sums take the slots from `first_partial` on.
    pub fn new(program: &Program, sharing: Sharing, first_partial: Slot) -> Self {
        let (phases, functions, pool) = Default::default();
        let mut all =
            Self { phases, functions, pool, slots: first_partial, first_partial, sharing };
        for (index, stage) in program.stages.iter().enumerate() {
            let name = format!("stage_{index}");
            match stage {
                Stage::Map(table) => all.map(&name, table),
                Stage::Batch { table, count, first } => {
                    all.batch(&name, table, *first..first + count)
                }
                Stage::Sweep { tables, runs } => all.sweep(&name, tables, runs),
                Stage::Call(call) => {
                    let user = program.user_shader().expect("Rust is refused on a GPU");
                    all.functions.push(user.source.clone());
                    all.functions
                        .extend(block(&format!("fn {name}()"), call_code(call, user.is_score)));
                    all.push(1, 2 * call.dim + 2, format!("{name}();"));
                }
            }
        }
        all
    }

    fn map(&mut self, name: &str, table: &Table) {
        let width: usize = table.effects.iter().map(Effect::width).sum();
        let tiling = self.tiling(table.rows, table.row_work(), row_turns(table), width);
        let scatter = Scatter::new(table, tiling, self.first_partial);
        self.slots = self.slots.max(scatter.end);
        let code = tile_code(table, &scatter.destinations, tiling, &mut self.pool);
        self.functions.extend(block(&format!("\nfn {name}(tile: u32)"), code));
        let turns = tiling.rows * row_turns(table) + block_turns(tiling.rows);
        self.push(tiling.tiles, turns, format!("{name}(tile);"));
        if !scatter.partials.is_empty() {
            self.reduce(&scatter.partials);
        }
    }

    fn reduce(&mut self, partials: &BTreeMap<Slot, Vec<Slot>>) {
        let (indices, entries) = (&mut self.pool.indices, partials.len());
        let directory = indices.len();
        let mut start = (directory + 2 * entries + 2) as u32;
        for (&slot, list) in partials {
            indices.extend([slot, start]);
            start += list.len() as u32;
        }
        indices.extend([0, start]);
        indices.extend(partials.values().flatten());
        let longest = partials.values().map(Vec::len).max().unwrap_or(0);
        let turns = 1 + longest + block_turns(longest);
        let Tiling { tiles, rows, .. } = self.tiling(entries, longest, turns, 1);
        let call = format!("reduce({directory}u, {entries}u, tile, {tiles}u);");
        self.push(tiles, rows * turns + 1, call);
    }

    /// One thread runs a minibatch, since its rows may add to the same slots.
    fn batch(&mut self, name: &str, table: &Table, picks: Range<usize>) {
        let turns = 1 + picks.len() * row_turns(table);
        self.functions
            .extend(block(&format!("\nfn {name}()"), batch_code(table, picks, &mut self.pool)));
        self.push(1, turns, format!("{name}();"));
    }

    /// One thread runs a recurrence, from a list of each row and its table.
    fn sweep(&mut self, name: &str, tables: &[Table], runs: &[Run]) {
        let mut cases = Vec::new();
        for (index, table) in tables.iter().enumerate().filter(|(_, t)| !t.effects.is_empty()) {
            cases.extend(block(&format!("case {index}u:"), row_code(table, &mut self.pool)));
        }
        cases.push("default: {}".into());
        let row = [vec!["let row = indices[at + 1u];".into()], block("switch indices[at]", cases)];
        let rows = block("for (var at = first; at < end; at += 2u)", row.concat());
        self.functions.extend(block(&format!("\nfn {name}(first: u32, end: u32)"), rows));

        let each: Vec<usize> = tables.iter().map(row_turns).collect();
        let mut rows =
            runs.iter().flat_map(|run| run.rows.clone().map(|row| [run.table, row])).peekable();
        while rows.peek().is_some() {
            let (first, mut turns) = (self.pool.indices.len(), 1);
            while let Some(entry) = rows.next_if(|_| turns <= self.most_turns() / 2 + 1) {
                self.pool.indices.extend(entry.map(|number| number as u32));
                turns += each[entry[0]];
            }
            self.push(1, turns, format!("{name}({first}u, {}u);", self.pool.indices.len()));
        }
    }

    /// For rows that each write `width` slots.
    fn tiling(&self, rows: usize, row_work: usize, row_turns: usize, width: usize) -> Tiling {
        match self.sharing {
            Sharing::Lanes(lanes) => {
                Tiling { tiles: lanes.min(rows), rows: rows.div_ceil(lanes), is_interleaved: true }
            }
            Sharing::Dispatches { tiles, turns } => {
                let tiles = tiles.min(MOST_PARTIALS.div_ceil(width));
                let wanted = rows.div_ceil(tiles).max(LEAST_TILE_WORK.div_ceil(row_work));
                let each =
                    wanted.min(turns / 2 / row_turns).clamp(rows.div_ceil(MOST_GROUPS), rows);
                Tiling { tiles: rows.div_ceil(each), rows: each, is_interleaved: false }
            }
        }
    }

    fn most_turns(&self) -> usize {
        match self.sharing {
            Sharing::Lanes(_) => usize::MAX,
            Sharing::Dispatches { turns, .. } => turns,
        }
    }

    /// Work for a single tile joins the phase before, if that has a single tile too.
    fn push(&mut self, tiles: usize, turns: usize, call: String) {
        let most_turns = self.most_turns();
        match self.phases.last_mut() {
            Some(last) if tiles == 1 && last.tiles == 1 && last.turns + turns <= most_turns => {
                last.turns += turns;
                last.calls.push(call);
            }
            _ => self.phases.push(Phase { tiles, turns, calls: vec![call] }),
        }
    }
}

/// The loop turns that summing `terms` in blocks adds.
fn block_turns(terms: usize) -> usize {
    2 * terms.div_ceil(SUM_BLOCK) + 1
}
