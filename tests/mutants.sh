#!/usr/bin/env bash
# Breaks each twin of the kernel in a copy of the sources, and checks that its own tests then fail.
set -euo pipefail
cd "$(dirname "$0")/.."
export CARGO_TARGET_DIR="$PWD/target" CARGO_PROFILE_DEV_OPT_LEVEL=0 LANGEVIN_REQUIRE_GPU=1
copy=target/mutants
mkdir -p "$copy"
cp -R README.md Cargo.toml Cargo.lock src shaders tests benches examples "$copy"
cd "$copy"

# The sound sources pass in this unoptimised build, which a host has by default, and on small stacks.
cargo test --test backends -- known::the_move_from_one
cargo test --test library --no-run
RUST_MIN_STACK=1000000 cargo test --test library

# FILE, the cases that must notice, the text, and what it becomes.
mutate() {
    local original report
    original=$(< "$1")
    [[ $original == *"$3"* ]] || { echo "$1 no longer holds: $3"; exit 1; }
    echo "${original/"$3"/"$4"}" > "$1"
    report=$(cargo test --test backends -- "$2::known::the_move_from_one" 2>&1 || true)
    echo "$original" > "$1"
    grep -q '^test result: FAILED' <<< "$report" || { echo "$report"; echo "survived in $1: $4"; exit 1; }
    echo "caught in $1: $4"
}

mutate src/kernel/metropolis.rs cpu_f32 'rise - step.locals' 'rise + step.locals'
mutate src/kernel/metropolis.rs cpu_f32 'log_uniform.simd_lt(log_ratio)' 'log_uniform.simd_le(zero)'
mutate shaders/kernel/metropolis.wgsl gpu_thread 'rise() - locals' 'rise() + locals'
mutate shaders/kernel/metropolis.wgsl gpu_thread 'log_uniform < log_ratio' 'log_uniform <= 0.0'
