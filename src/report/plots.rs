//! The kinds of plot. Draws lie by draw and then chain.

use maud::Markup;
use plotters::prelude::*;
use plotters::style::colors::colormaps::ViridisRGB;

use super::picture::{Frame, extent};
use crate::adapt::quantile;

/// The chains in a plot of ranks, and in one of traces.
pub const RANKED: usize = 16;
pub const TRACED: usize = 4;

const BINS: usize = 40;
const RANK_BINS: usize = 16;
const MOST_POINTS: usize = 200;

/// The share of draws at each end that an axis leaves out.
const TAIL: f64 = 0.002;

const INK: RGBColor = RGBColor(49, 104, 160);
const RED: RGBColor = RGBColor(190, 50, 40);
const SIZE: [u32; 2] = [260, 110];

fn bin(value: f64, [low, high]: [f64; 2], bins: usize) -> Option<usize> {
    (low..=high)
        .contains(&value)
        .then(|| (((value - low) / (high - low) * bins as f64) as usize).min(bins - 1))
}

/// So much of `colour`, on white.
fn tint(RGBColor(r, g, b): RGBColor, share: f64) -> RGBColor {
    let [r, g, b] =
        [r, g, b].map(|part| (255.0 - share.clamp(0.0, 1.0) * f64::from(255 - part)) as u8);
    RGBColor(r, g, b)
}

/// Up to `most` chains, evenly from that with the lowest mean to that with the highest.
fn some(values: &[f64], chains: usize, most: usize) -> impl Iterator<Item = usize> + use<> {
    let sums: Vec<f64> =
        (0..chains).map(|chain| values[chain..].iter().step_by(chains).sum()).collect();
    let (mut order, count) = (Vec::from_iter(0..chains), most.min(chains));
    order.sort_by(|&a, &b| sums[a].total_cmp(&sums[b]));
    (0..count).map(move |i| order[i * (chains - 1) / (count - 1).max(1)])
}

pub fn histogram(values: &[f64]) -> Markup {
    let (mut range, mut bins) = (extent(values, TAIL), BINS);
    if values.iter().all(|x| x.fract() == 0.0) && range[1] - range[0] < 2.0 * BINS as f64 {
        range = [range[0].ceil() - 0.5, range[1].floor() + 0.5];
        bins = ((range[1] - range[0]) as usize).max(1);
    }
    let mut counts = vec![0.0; bins];
    values.iter().filter_map(|&value| bin(value, range, bins)).for_each(|bin| counts[bin] += 1.0);
    let edge = |bin: usize| range[0] + (range[1] - range[0]) * bin as f64 / bins as f64;
    let tops = counts
        .iter()
        .enumerate()
        .flat_map(|(bin, &count)| [(edge(bin), count), (edge(bin + 1), count)]);
    let outline: Vec<_> = tops.chain([(range[1], 0.0), (range[0], 0.0)]).collect();
    let frame = Frame {
        size: SIZE,
        ranges: [range, [0.0, counts.iter().copied().fold(1.0, f64::max)]],
        has_left_axis: false,
    };
    frame.draw(None, |chart| {
        Ok(chart.draw_series([Polygon::new(outline, INK.mix(0.75))]).map(drop)?)
    })
}

pub fn ranks(values: &[f64], chains: usize) -> Markup {
    let mut sorted = values.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    let row = |chain: usize| {
        let (mut shares, draws) = ([0.0; RANK_BINS], values.len() / chains);
        for (draw, value) in values[chain..].iter().step_by(chains).enumerate() {
            let [first, end] =
                [sorted.partition_point(|x| x < value), sorted.partition_point(|x| x <= value)];
            // Ties share their ranks.
            let rank = first + (end - first) * draw / draws;
            shares[(rank * RANK_BINS / values.len()).min(RANK_BINS - 1)] +=
                RANK_BINS as f64 / draws as f64;
        }
        shares
    };
    let rows: Vec<_> = some(values, chains, RANKED).map(row).collect();
    // Short chains are uneven by chance.
    let contrast = (((values.len() / chains) as f64 / RANK_BINS as f64).sqrt() / 8.0).min(0.5);
    let colour = |x: f64, y: f64| {
        let excess = rows[(y * rows.len() as f64) as usize][(x * RANK_BINS as f64) as usize] - 1.0;
        tint(if excess > 0.0 { RED } else { INK }, contrast * excess.abs())
    };
    Frame { size: SIZE, ranges: [[0.0, 1.0]; 2], has_left_axis: false }
        .draw(Some(&colour), |_| Ok(()))
}

pub fn traces(values: &[f64], chains: usize, thinning: usize) -> Markup {
    let (draws, range) = (values.len() / chains, extent(values, TAIL));
    let rows = || values.chunks(chains).enumerate().step_by(draws.div_ceil(MOST_POINTS));
    let line = |value: &dyn Fn(&[f64]) -> f64| -> Vec<(f64, f64)> {
        let points = rows()
            .map(|(draw, row)| ((draw * thinning) as f64, value(row).clamp(range[0], range[1])));
        points.filter(|point| !point.1.is_nan()).collect()
    };
    let [low, high] = [0.05, 0.95].map(|share| line(&|row| quantile(row.iter().copied(), share)));
    let frame = Frame {
        size: [SIZE[0] + 60, SIZE[1]],
        ranges: [[0.0, ((draws - 1) * thinning) as f64], range],
        has_left_axis: true,
    };
    frame.draw(None, |chart| {
        chart.draw_series([Polygon::new(
            Vec::from_iter(low.into_iter().chain(high.into_iter().rev())),
            BLACK.mix(0.12),
        )])?;
        for (chain, colour) in some(values, chains, TRACED).zip([
            INK,
            RED,
            RGBColor(60, 150, 90),
            RGBColor(220, 150, 30),
        ]) {
            chart.draw_series(LineSeries::new(line(&|row| row[chain]), colour.mix(0.6)))?;
        }
        Ok(())
    })
}

pub fn pair(across: &[f64], up: &[f64]) -> Markup {
    let (ranges, mut counts) =
        ([across, up].map(|values| extent(values, TAIL)), [[0.0; BINS]; BINS]);
    for (&x, &y) in across.iter().zip(up) {
        if let (Some(column), Some(row)) = (bin(x, ranges[0], BINS), bin(y, ranges[1], BINS)) {
            counts[BINS - 1 - row][column] += 1.0;
        }
    }
    let most = counts.as_flattened().iter().copied().fold(1.0, f64::max);
    let colour = |x: f64, y: f64| {
        tint(INK, (counts[(y * BINS as f64) as usize][(x * BINS as f64) as usize] / most).sqrt())
    };
    Frame { size: [4 * BINS as u32; 2], ranges, has_left_axis: true }
        .draw(Some(&colour), |_| Ok(()))
}

pub fn course(points: &[(f64, f64)]) -> Markup {
    let points: Vec<_> = points
        .iter()
        .copied()
        .filter(|point| point.1.is_finite())
        .step_by(points.len().div_ceil(2 * MOST_POINTS))
        .collect();
    let (steps, values): (Vec<f64>, Vec<f64>) = points.iter().copied().unzip();
    let frame = Frame {
        size: SIZE,
        ranges: [extent(&steps, 0.0), extent(&values, 0.0)],
        has_left_axis: true,
    };
    frame.draw(None, |chart| Ok(chart.draw_series(LineSeries::new(points, INK)).map(drop)?))
}

/// A matrix of so many `columns`, with its first row at the top.
pub fn map(values: &[f64], columns: usize) -> Markup {
    const SIDE: usize = 360;
    let (rows, [low, high]) = (values.len() / columns, extent(values, 0.0));
    let colour = |x: f64, y: f64| match values
        [(y * rows as f64) as usize * columns + (x * columns as f64) as usize]
    {
        value if value.is_finite() => {
            ViridisRGB::get_color(((value - low) / (high - low)).clamp(0.0, 1.0))
        }
        _ => WHITE,
    };
    let size = [columns, rows].map(|count| (SIDE * count / rows.max(columns)).max(SIDE / 3) as u32);
    let ranges = [[0.5, columns as f64 + 0.5], [rows as f64 + 0.5, 0.5]];
    Frame { size, ranges, has_left_axis: true }.draw(Some(&colour), |_| Ok(()))
}
