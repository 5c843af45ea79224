//! Doing identical rows of a sum once, times their number.

use std::hash::{Hash, Hasher};

use rustc_hash::{FxHashMap, FxHasher};

use super::body::Body;
use super::op::Op;
use super::program::{Effect, Instr, Stage, Table};

/// The product with the counts costs a little, so at least this share of rows must go.
const LEAST_SAVING: f64 = 0.2;

pub fn merge(stages: &mut [Stage]) {
    for stage in stages {
        if let Stage::Map(table) = stage
            && let Some(merged) = merged(table)
        {
            *table = merged;
        }
    }
}

fn merged(table: &Table) -> Option<Table> {
    let [Effect::Add(sum, value)] = &table.effects[..] else { return None };
    let describe = |row: usize, words: &mut Vec<u64>| {
        words.clear();
        words.push(sum.at(row).into());
        for instr in &table.body {
            words.extend(instr.address().map(|address| u64::from(address.at(row))));
            match instr {
                Instr::Data(values) => words.push(values[row].to_bits()),
                Instr::Dot(matrix, _) => words.extend(matrix.row(row).iter().map(|x| x.to_bits())),
                _ => {}
            }
        }
    };
    let (mut rows, mut counts) = (Vec::new(), Vec::new());
    let (mut known, mut words, mut earlier) = (FxHashMap::default(), Vec::new(), Vec::new());
    for row in 0..table.rows {
        describe(row, &mut words);
        let mut hasher = FxHasher::default();
        words.hash(&mut hasher);
        let index = *known.entry(hasher.finish()).or_insert(rows.len());
        if rows.get(index).is_some_and(|&first| {
            describe(first, &mut earlier);
            earlier == words
        }) {
            counts[index] += 1.0;
        } else {
            rows.push(row);
            counts.push(1.0);
        }
    }
    (rows.len() as f64 <= (1.0 - LEAST_SAVING) * table.rows as f64).then(|| {
        let mut body = Body::new(rows.len(), true);
        let (value, counts) = (body.copy_rows(table, &rows)[*value], body.data(counts));
        let effects = vec![Effect::Add(sum.select(&rows), body.apply(Op::Mul, value, counts))];
        body.finish(effects, table.site)
    })
}
