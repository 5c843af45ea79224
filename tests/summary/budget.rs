//! What is held past the memory budget, and how much memory that takes.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::{AtomicIsize, Ordering::Relaxed};

use rayon::ThreadPoolBuilder;

use crate::chains::{Recipe, Shape, close, store, summarise};

/// Counts the bytes in use by marked threads, so that other tests can run meanwhile.
struct Meter;

#[global_allocator]
static METER: Meter = Meter;
static IN_USE: AtomicIsize = AtomicIsize::new(0);
static PEAK: AtomicIsize = AtomicIsize::new(0);
thread_local!(static MARKED: Cell<bool> = const { Cell::new(false) });

fn count(bytes: isize) {
    if MARKED.get() {
        PEAK.fetch_max(IN_USE.fetch_add(bytes, Relaxed) + bytes, Relaxed);
    }
}

// SAFETY: every request goes unchanged to the system allocator.
unsafe impl GlobalAlloc for Meter {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size().cast_signed());
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        count(-layout.size().cast_signed());
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[test]
fn memory_stays_within_the_documented_bound() {
    const BUDGET: usize = 1_500_000;
    const BOOKKEEPING: f64 = 32_768.0;
    let pool = ThreadPoolBuilder::new().num_threads(16).build().unwrap();
    pool.broadcast(|_| MARKED.set(true));
    for (variables, chains) in [(1, 1), (1, 2), (1, 4), (1, 64), (2, 64), (24, 8), (3, 1024)] {
        // Random walks that never repeat need the largest sort and the Fourier transform.
        let (width, fitting) = (variables * chains, BUDGET / (8 * variables * chains));
        let recipe =
            Recipe { correlation: 1.0, acceptance: 1.0, ..Recipe::new(width, 4 * fitting) };
        let values = recipe.generate();
        IN_USE.store(0, Relaxed);
        PEAK.store(0, Relaxed);
        pool.install(|| {
            let mut draws = store(variables, chains, BUDGET);
            for batch in values.chunks(fitting * width) {
                draws.push(batch).unwrap();
                assert!(IN_USE.load(Relaxed) as f64 <= BUDGET as f64 + BOOKKEEPING);
                draws.summarise();
            }
        });
        let (share, scratch) = (1.0 / variables as f64, (1.0 + 7.0 / chains as f64).max(3.0));
        let bound = BUDGET as f64 * (1.0 + share + (scratch * share).max(1.0)) + BOOKKEEPING;
        let peak = PEAK.load(Relaxed) as f64;
        assert!(peak <= bound, "{variables} variables, {chains} chains: {peak} over {bound}");
    }
}

#[test]
fn draws_are_thinned_before_chains_are_dropped() {
    // Chains, draws and room for a variable's values, then the chains and thinning to be held.
    for (chains, length, room, held) in [
        (8, 200, 1600, (8, 1)),
        (8, 201, 1600, (8, 2)),
        (8, 1601, 1600, (8, 16)),
        (64, 25, 1600, (64, 1)),
        (64, 26, 1600, (32, 1)),
        (64, 1000, 1600, (8, 8)),
        (5, 1000, 100, (2, 32)),
        (4096, 100, 0, (2, 16)),
        (1, 100, 0, (1, 8)),
    ] {
        let mut draws = store(2, chains, 2 * 8 * room);
        draws.push(&(0..length * 2 * chains).map(|i| i as f64).collect::<Vec<_>>()).unwrap();
        assert_eq!((draws.len(), (draws.held_chains(), draws.thinning())), (length, held));
        let expected: Vec<f64> = (0..length)
            .step_by(held.1)
            .flat_map(|draw| (0..held.0).map(move |chain| ((2 * draw + 1) * chains + chain) as f64))
            .collect();
        assert_eq!(draws.held_draws() * held.0, expected.len());
        assert_eq!(draws.get("x[2]"), Some(&expected[..]));
        assert_eq!((draws.get("y"), draws.get_index(2)), (None, None));
    }
}

#[test]
fn moments_use_every_draw_and_the_rest_use_those_held() {
    let values = Recipe { shape: Shape::Narrow, ..Recipe::new(50, 3000) }.generate();
    let mut draws = store(1, 50, 20_000);
    draws.push(&values).unwrap();
    assert!(draws.thinning() > 1 && draws.held_chains() < 50);
    let found = draws.summarise().remove(0);

    let size = values.len() as f64;
    let offset = values.iter().map(|x| x - 1e9).sum::<f64>() / size;
    let squares: f64 = values.iter().map(|x| (x - 1e9 - offset).powi(2)).sum();
    assert_eq!(found.mean, 1e9 + offset);
    assert!(close(found.sd, (squares / (size - 1.0)).sqrt()));

    let held = summarise(draws.get_index(0).unwrap(), draws.held_chains());
    assert_eq!([found.q5, found.rhat], [held.q5, held.rhat]);
    let factor = 50.0 / draws.held_chains() as f64;
    assert_eq!(found.ess_bulk, factor * held.ess_bulk);
    assert!(close(found.mcse_mean / found.sd, held.mcse_mean / held.sd / factor.sqrt()));
}
