//! What the examples with pictures share: their arguments, `[SIDE] [gpu]`, and a row of square images.

use std::error::Error;

use langevin::{BackendChoice, Hardware, Settings};
use plotters::prelude::*;
use plotters::style::colors::colormaps::ViridisRGB;

pub type Outcome = Result<(), Box<dyn Error>>;

const PIXELS: usize = 256;
const GAP: usize = 16;

/// The side that was asked for, or else the `usual` one, and seeded settings for the back end.
pub fn arguments(usual: usize) -> (usize, Settings) {
    let side = std::env::args().find_map(|word| word.parse().ok()).unwrap_or(usual);
    let is_gpu = std::env::args().any(|word| word == "gpu");
    let backend = if is_gpu { BackendChoice::Gpu } else { BackendChoice::Auto };
    let hardware = Hardware { backend, ..Hardware::default() };
    (side, Settings { hardware, seed: Some(1), ..Settings::default() })
}

/// Draws each square of values under its title, in `target/pictures/NAME.svg`.
pub fn save(name: &str, panels: &[(&str, &[f64])]) -> Outcome {
    std::fs::create_dir_all("target/pictures")?;
    let path = format!("target/pictures/{name}.svg");
    let size = (panels.len() * (PIXELS + GAP) + GAP, PIXELS + 4 * GAP);
    let mut backend = SVGBackend::new(&path, (size.0 as u32, size.1 as u32));
    backend.draw_rect((0, 0), (size.0 as i32, size.1 as i32), &WHITE, true)?;
    for (index, &(title, values)) in panels.iter().enumerate() {
        let (side, left) = (values.len().isqrt(), (GAP + index * (PIXELS + GAP)) as i32);
        let [low, high] =
            [f64::min, f64::max].map(|end| values.iter().copied().fold(values[0], end));
        let pixel = |at: usize| {
            let value = values[at / PIXELS * side / PIXELS * side + at % PIXELS * side / PIXELS];
            let RGBColor(r, g, b) = ViridisRGB::get_color_normalized(value, low, high);
            [r, g, b]
        };
        let pixels: Vec<u8> = (0..PIXELS * PIXELS).flat_map(pixel).collect();
        backend.blit_bitmap((left, 2 * GAP as i32), (PIXELS as u32, PIXELS as u32), &pixels)?;
        backend.draw_text(title, &TextStyle::from(("sans-serif", 18)), (left, 10))?;
        let range = format!("from {low:.3} (dark) to {high:.3} (light)");
        backend.draw_text(
            &range,
            &TextStyle::from(("sans-serif", 14)),
            (left, (PIXELS + 2 * GAP + 8) as i32),
        )?;
    }
    backend.present()?;
    println!("drew {path}");
    Ok(())
}
