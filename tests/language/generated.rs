//! Random valid programs, each made together with a Rust closure that means the same.
//!
//! The closure gives the log density, and its finite differences give the gradient. Expressions are
//! written with the fewest parentheses, so precedence is tested too.

use langevin::{BackendChoice, Data, Hardware, Model, Precision, Processor};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::assert_close;

/// The length of the parameter `x` and of the local vector `w`.
const DIM: usize = 4;

struct State {
    x: [f64; DIM],
    w: [f64; DIM],
    /// The counters of the open loops.
    counters: Vec<usize>,
    target: f64,
}

#[derive(PartialEq)]
enum Flow {
    Next,
    Break,
    Continue,
    Return,
}

/// Stan text, and what it does.
struct Code<T> {
    text: String,
    /// 0 for a sum, 1 for a product, 2 for a negation, and 3 for what binds tighter.
    tightness: u8,
    run: Box<dyn Fn(&mut State) -> T>,
}

fn code<T>(text: String, tightness: u8, run: impl Fn(&mut State) -> T + 'static) -> Code<T> {
    Code { text, tightness, run: Box::new(run) }
}

impl<T> Code<T> {
    fn at_least(&self, tightness: u8) -> String {
        if self.tightness < tightness { format!("({})", self.text) } else { self.text.clone() }
    }
}

struct Generator {
    rng: Xoshiro256PlusPlus,
    loops: usize,
}

impl Generator {
    fn below(&mut self, count: usize) -> usize {
        self.rng.random_range(0..count)
    }

    /// A number that no computed value ties with.
    fn literal(&mut self) -> f64 {
        f64::from(self.rng.random_range(1..10_000)) / 9_973.0
    }

    fn index(&mut self) -> Code<usize> {
        let shift = self.below(DIM);
        if self.loops == 0 || self.below(3) == 0 {
            return code((shift + 1).to_string(), 3, move |_| shift);
        }
        let level = self.below(self.loops);
        let text = format!("(i{level} + {shift}) % {DIM} + 1");
        code(text, 0, move |state| (state.counters[level] + shift) % DIM)
    }

    fn leaf(&mut self) -> Code<f64> {
        let (at, literal) = (self.index(), self.literal());
        match self.below(8) {
            0 => code(format!("{literal:?}"), 3, move |_| literal),
            1 => code("mean(w .* x)".into(), 3, |state| {
                state.w.iter().zip(state.x).map(|(w, x)| w * x).sum::<f64>() / DIM as f64
            }),
            2 => code(format!("[{literal:?}, -1, 0, 0.5] * w"), 1, move |state| {
                literal * state.w[0] - state.w[1] + 0.5 * state.w[3]
            }),
            3..6 => code(format!("w[{}]", at.text), 3, move |state| {
                let at = (at.run)(state);
                state.w[at]
            }),
            _ => code(format!("x[{}]", at.text), 3, move |state| {
                let at = (at.run)(state);
                state.x[at]
            }),
        }
    }

    fn real(&mut self, depth: usize) -> Code<f64> {
        if depth == 0 {
            return self.leaf();
        }
        let right_depth = self.below(depth);
        let (a, b) = (self.real(depth - 1), self.real(right_depth));
        let (text, tightness, apply): (_, _, fn(f64, f64) -> f64) = match self.below(10) {
            0 => (format!("{} + {}", a.text, b.at_least(1)), 0, |a, b| a + b),
            1 => (format!("{} - {}", a.text, b.at_least(1)), 0, |a, b| a - b),
            2 => (format!("{} * {}", a.at_least(1), b.at_least(2)), 1, |a, b| a * b),
            3 => (format!("{} / (2 + sin({}))", a.at_least(1), b.text), 1, |a, b| {
                a / (2.0 + b.sin())
            }),
            4 => (format!("-{} ^ 2", a.at_least(3)), 2, |a, _| -a * a),
            5 => (format!("tanh({})", a.text), 3, |a, _| a.tanh()),
            6 => {
                (format!("log_sum_exp({}, {})", a.text, b.text), 3, |a, b| (a.exp() + b.exp()).ln())
            }
            7 => (format!("({0} > 0.1234 ? sqrt({0}) : {1})", a.text, b.text), 3, |a, b| {
                if a > 0.1234 { a.sqrt() } else { b }
            }),
            8 => (format!("inv_logit({})", a.text), 3, |a, _| 1.0 / (1.0 + (-a).exp())),
            _ => return a,
        };
        code(text, tightness, move |state| apply((a.run)(state), (b.run)(state)))
    }

    fn condition(&mut self) -> Code<bool> {
        let (left, literal) = (self.real(1), self.literal() - 0.5);
        let text = format!("{} < {literal:?}", left.text);
        let first = code(text, 0, move |state| (left.run)(state) < literal);
        let at = self.index();
        match self.below(5) {
            0 => code(format!("{} > 2", at.text), 0, move |state| (at.run)(state) > 1),
            1 => code(format!("!({}) && x[{}] > 0", first.text, at.text), 0, move |state| {
                let at = (at.run)(state);
                !(first.run)(state) && state.x[at] > 0.0
            }),
            _ => first,
        }
    }

    fn statement(&mut self, depth: usize) -> Code<Flow> {
        let (value, at) = (self.real(2), self.index());
        match self.below(if depth == 0 { 5 } else { 9 }) {
            0 | 1 => code(format!("w[{}] = sin({});", at.text, value.text), 0, move |state| {
                let at = (at.run)(state);
                state.w[at] = (value.run)(state).sin();
                Flow::Next
            }),
            2 => code(format!("w = reverse(w) * cos({});", value.text), 0, move |state| {
                let factor = (value.run)(state).cos();
                state.w.reverse();
                state.w = state.w.map(|w| w * factor);
                Flow::Next
            }),
            3 => code(format!("target += {};", value.text), 0, move |state| {
                state.target += (value.run)(state);
                Flow::Next
            }),
            4 => self.exit(value),
            5 | 6 => self.branch(depth - 1),
            _ => self.for_loop(depth - 1),
        }
    }

    fn exit(&mut self, value: Code<f64>) -> Code<Flow> {
        let test = self.condition();
        let way = self.below(if self.loops == 0 { 1 } else { 3 });
        let exit = [&format!("return {}", value.text), "break", "continue"][way].to_owned();
        code(format!("if ({}) {exit};", test.text), 0, move |state| match way {
            _ if !(test.run)(state) => Flow::Next,
            0 => {
                state.target += (value.run)(state);
                Flow::Return
            }
            1 => Flow::Break,
            _ => Flow::Continue,
        })
    }

    fn branch(&mut self, depth: usize) -> Code<Flow> {
        let (test, yes, no) = (self.condition(), self.block(depth), self.block(depth));
        code(format!("if ({}) {} else {}", test.text, yes.text, no.text), 0, move |state| {
            if (test.run)(state) { (yes.run)(state) } else { (no.run)(state) }
        })
    }

    fn for_loop(&mut self, depth: usize) -> Code<Flow> {
        let turns = self.below(if depth == 0 { 20 } else { 4 });
        self.loops += 1;
        let body = self.block(depth);
        self.loops -= 1;
        code(format!("for (i{} in 1 : {turns}) {}", self.loops, body.text), 0, move |state| {
            for counter in 1..=turns {
                state.counters.push(counter);
                let flow = (body.run)(state);
                state.counters.pop();
                match flow {
                    Flow::Return => return flow,
                    Flow::Break => break,
                    Flow::Next | Flow::Continue => {}
                }
            }
            Flow::Next
        })
    }

    fn block(&mut self, depth: usize) -> Code<Flow> {
        let statements: Vec<_> = (0..=self.below(4)).map(|_| self.statement(depth)).collect();
        let lines: Vec<&str> = statements.iter().map(|statement| &*statement.text).collect();
        code(format!("{{\n{}\n}}", lines.join("\n")), 0, move |state| {
            let mut flows = statements.iter().map(|statement| (statement.run)(state));
            flows.find(|flow| *flow != Flow::Next).unwrap_or(Flow::Next)
        })
    }
}

/// Checks one program, whose statements nest to `depth`, in f64 and in f32 on `single`.
fn check(seed: u64, depth: usize, single: &Processor) {
    let mut generator = Generator { rng: Xoshiro256PlusPlus::seed_from_u64(seed), loops: 0 };
    let body = generator.block(depth);
    let source = format!(
        "functions {{ real f_lp(vector x) {{ vector[{DIM}] w = x / 2; {} return sum(w); }} }}
         parameters {{ vector[{DIM}] x; }} model {{ target += f_lp(x); }}",
        body.text
    );
    let truth = |x: [f64; DIM]| {
        let mut state = State { x, w: x.map(|x| x / 2.0), counters: Vec::new(), target: 0.0 };
        let returned = (body.run)(&mut state) == Flow::Return;
        state.target + if returned { 0.0 } else { state.w.iter().sum() }
    };
    let what = format!("seed {seed}\n{source}\n");
    let [optimised, plain] = [Model::from_stan, Model::from_stan_unoptimised].map(|compile| {
        compile(&source, &Data::default()).unwrap_or_else(|error| panic!("{what}{error}"))
    });
    for _ in 0..3 {
        let x: [f64; DIM] =
            std::array::from_fn(|_| generator.rng.random_range(-1.0f32..1.0).into());
        let slope = |i: usize| {
            const STEP: f64 = 1e-7;
            let moved =
                |by: f64| truth(std::array::from_fn(|k| if k == i { x[k] + by } else { x[k] }));
            (moved(STEP) - moved(-STEP)) / (2.0 * STEP)
        };
        let ((log_density, gradient), baseline) =
            (optimised.evaluate(&x).unwrap(), plain.evaluate(&x).unwrap());
        assert_close(&[log_density, baseline.0], &[truth(x); 2], 1e-10, &what);
        assert_close(&gradient, &baseline.1, 1e-10, &what);
        assert_close(&gradient, &std::array::from_fn::<_, DIM, _>(slope), 1e-5, &what);
        let rounded = langevin::evaluate(&optimised, single, &[x.to_vec()]).unwrap().remove(0);
        assert_close(&[rounded.log_density], &[log_density], 1e-3, &what);
        assert_close(&rounded.gradient, &gradient, 1e-3, &what);
    }
}

fn check_all(seeds: std::ops::Range<u64>, depth: usize, backend: BackendChoice) {
    let single = Processor::open(&Hardware::new(backend, Precision::F32)).unwrap();
    seeds.for_each(|seed| check(seed, depth, &single));
}

#[test]
fn random_programs_mean_what_they_say() {
    check_all(0..200, 3, BackendChoice::Cpu);
}

#[test]
#[ignore = "needs a GPU adapter"]
fn random_programs_mean_the_same_on_the_gpu() {
    // Few and shallow, since a software adapter takes seconds to compile each.
    check_all(0..12, 1, BackendChoice::Gpu);
}

#[test]
#[ignore = "slow: many more programs"]
fn many_random_programs_mean_what_they_say() {
    check_all(200..5_000, 3, BackendChoice::Cpu);
}
