//! Axes and bitmaps, as inline SVG from `plotters`. No text of a user's passes through here.

use std::error::Error;

use maud::{Markup, PreEscaped, html};
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;

use crate::adapt::quantile;
use crate::diagnostics::significant;

pub type Chart<'a, 'b> =
    ChartContext<'a, SVGBackend<'b>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;
pub type Drawn = Result<(), Box<dyn Error>>;

const LEFT: u32 = 52;
const BELOW: u32 = 22;
const MARGIN: u32 = 8;

/// The range of the finite `values`, less this share at each end. It is never empty.
pub fn extent(values: &[f64], share: f64) -> [f64; 2] {
    let finite = || values.iter().copied().filter(|x| x.abs() < 1e300);
    if finite().next().is_none() {
        return [0.0, 1.0];
    }
    let [low, high] = [share, 1.0 - share].map(|share| quantile(finite(), share));
    let least = (1e-9 * low.abs()).max(if high > low { 1e-300 } else { 0.5 });
    if high - low > least { [low, high] } else { [low - least, high + least] }
}

#[derive(Clone, Copy)]
pub struct Frame {
    /// Of the area within the axes, in pixels.
    pub size: [u32; 2],
    pub ranges: [[f64; 2]; 2],
    pub has_left_axis: bool,
}

impl Frame {
    /// The picture of what `draw` draws, over a bitmap if `colour` gives one for each pixel from the top left.
    pub fn draw(
        &self,
        colour: Option<&dyn Fn(f64, f64) -> RGBColor>,
        draw: impl FnOnce(&mut Chart) -> Drawn,
    ) -> Markup {
        let (Self { size: [width, height], ranges: [x, y], has_left_axis }, mut svg) =
            (*self, String::new());
        let left = if has_left_axis { LEFT } else { MARGIN };
        let drawn = (|| -> Drawn {
            let mut backend = SVGBackend::with_string(
                &mut svg,
                (width + left + 3 * MARGIN, height + BELOW + 2 * MARGIN),
            );
            if let Some(colour) = colour {
                let pixel = |at: u32| {
                    let RGBColor(r, g, b) = colour(
                        (f64::from(at % width) + 0.5) / f64::from(width),
                        (f64::from(at / width) + 0.5) / f64::from(height),
                    );
                    [r, g, b]
                };
                let pixels: Vec<u8> = (0..width * height).flat_map(pixel).collect();
                backend.blit_bitmap(
                    ((left + MARGIN) as i32, MARGIN as i32),
                    (width, height),
                    &pixels,
                )?;
            }
            let area = backend.into_drawing_area();
            let mut chart = ChartBuilder::on(&area)
                .margin(MARGIN)
                .margin_right(2 * MARGIN)
                .x_label_area_size(BELOW)
                .y_label_area_size(left)
                .build_cartesian_2d(x[0]..x[1], y[0]..y[1])?;
            let [across, up] = [x, y].map(|range| move |value: &f64| label(*value, range));
            chart
                .configure_mesh()
                .disable_mesh()
                .x_labels(width as usize / 50)
                .y_labels(if has_left_axis { 5 } else { 0 })
                .x_label_formatter(&across)
                .y_label_formatter(&up)
                .label_style(("sans-serif", 13))
                .axis_style(RGBColor(150, 150, 150))
                .draw()?;
            draw(&mut chart)?;
            Ok(area.present()?)
        })();
        html! { @if drawn.is_ok() { (PreEscaped(svg)) } @else { p.note { "This could not be drawn." } } }
    }
}

/// A tick's value, with the digits that tell it from the next.
fn label(value: f64, [low, high]: [f64; 2]) -> String {
    let width = (high - low).abs();
    if value.abs() < 1e-6 * width {
        return "0".into();
    }
    let text =
        significant(value, 2 + (value.abs() / width).log10().ceil().clamp(0.0, 12.0) as usize);
    if text.contains('.') && !text.contains('e') {
        text.trim_end_matches('0').trim_end_matches('.').into()
    } else {
        text
    }
}
