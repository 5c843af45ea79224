//! Programs past a limit are refused, and those within it run, on a thread with a small stack.

use langevin::Result;

use crate::{assert_refused, compile_with};

/// The variables at the origin, computed on a stack a quarter the size of a usual thread's.
fn run(source: &str) -> Result<Vec<f64>> {
    let work = || compile_with(source, "{}").and_then(|m| m.constrain(&vec![0.0; m.dim()], 0));
    std::thread::scope(|scope| {
        let small = std::thread::Builder::new().stack_size(512 << 10);
        small.spawn_scoped(scope, work).unwrap().join().unwrap()
    })
}

fn nest(open: &str, inner: &str, close: &str, depth: usize) -> String {
    format!("{}{inner}{}", open.repeat(depth), close.repeat(depth))
}

/// Programs that nest to `depth` in different ways, and then set `y` to 1.
fn nested_programs(depth: usize) -> Vec<String> {
    let expressions = [
        nest("(", "1", ")", depth),
        nest("abs(", "1", ")", depth),
        nest("", "1", " + 0", depth),
        nest("1 ^ ", "1", "", depth),
        nest("0 ? 0 : ", "1", "", depth),
        nest("one[", "1", "]", depth),
        nest("+", "1", "", depth),
    ];
    let statements = [
        nest("{", "y = 1;", "}", depth),
        nest("if (0) y = 0; else ", "y = 1;", "", depth),
        nest("while (y != 1) ", "y = 1;", "", depth),
    ];
    let program = |body| {
        format!(
            "transformed data {{ array[1] int one = {{1}}; }} generated quantities {{ real y; {body} }}"
        )
    };
    expressions.iter().map(|x| format!("y = {x};")).chain(statements).map(program).collect()
}

#[test]
fn nesting() {
    for source in nested_programs(490) {
        assert_eq!(run(&source).unwrap(), [1.0]);
    }
    for source in nested_programs(50_000) {
        assert_refused(run(&source), "limit of 500", "split it");
    }
    let tuple = nest("tuple(real, ", "real", ")", 50_000);
    assert_refused(run(&format!("data {{ {tuple} t; }}")), "limit of 500", "split it");
}

#[test]
fn recursion() {
    let program = |block: &str| {
        format!("functions {{ real f(real n) {{ return n == 0 ? 0 : 1 + f(n - 1); }} }} {block}")
    };
    assert_eq!(run(&program("generated quantities { real y = f(999); }")).unwrap(), [999.0]);
    assert_refused(run(&program("generated quantities { real y = f(-1); }")), "`f` nest", "loop");
    let on_parameter = program("parameters { real x; } model { target += f(x); }");
    assert_refused(run(&on_parameter), "limit of 1000", "data alone");
}

#[test]
fn an_endless_while_loop() {
    assert_refused(run("model { while (1) { } }"), "limit of 10000000 times", "becomes false");
}

#[test]
fn sizes() {
    let too_large = [
        "data { matrix[100000, 100000] m; }",
        "transformed data { array[2000000000, 2000000000, 2000000000] real a; }",
        "transformed data { array[2000000000] vector[0] a; }",
        "model { matrix[1, 1] m; array[20000] int i = rep_array(1, 20000); target += m[i, i]; }",
        "model { target += rep_matrix(0, 100000, 100000); }",
    ];
    for source in too_large {
        assert!(crate::refusal(run(source)).to_string().contains("100000000 elements"), "{source}");
    }
    assert_refused(run("parameters { vector[1000001] x; }"), "1000000 parameters", "fewer");
    assert_refused(run("generated quantities { vector[10000001] y; }"), "a draw would", "local");
    let shared = "array[9000] vector[10000]";
    let source = format!("model {{ {shared} a, b, c, d; }}");
    assert_refused(run(&source), "300000000 elements", "inside braces");
    assert_refused(run(&" ".repeat(5 << 20)), "longer than the limit", "into the data");
}

#[test]
fn heavy_linear_algebra_is_refused_before_it_starts() {
    let source = "transformed data { matrix[3000, 3000] m; m = m * m; }";
    assert_refused(run(source), "limit of 200000000 steps", "beforehand");
}

#[test]
#[ignore = "slow: each program runs up to the limit on work"]
fn work() {
    let endless = [
        "model { for (i in 1 : 2000000000) for (j in 1 : 2000000000) { } }",
        "functions { int f(int n) { return n ? f(n - 1) * f(n - 1) : 1; } } model { target += f(99); }",
        "transformed data { vector[1000000] v; while (1) v = v + 1; }",
        "transformed data { vector[1000000] v, w; while (1) { w = v; w[1] = 0; } }",
        "generated quantities { real x; for (i in 1 : 2000000000) x = exp(i); }",
    ];
    for source in endless {
        assert_refused(run(source), "limit of 200000000 steps", "loops end");
    }
    let growing = "parameters { vector[1000] v; } model { while (1) target += exp(v); }";
    assert_refused(run(growing), "operations on parameters", "fewer rows");
}
