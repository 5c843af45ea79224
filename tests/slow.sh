#!/usr/bin/env bash
# The slow tier: long studies, full-size examples, mutants of the kernels, fuzzing, and the outside corpus.
# Run `tests/run.sh` first, which installs an adapter where there is none.
#
#     tests/slow.sh PIMA_JSON POSTERIORDB
#
# PIMA_JSON holds the Pima diabetes data for examples/models/pima.stan, and POSTERIORDB is a clone of
# stan-dev/posteriordb. Neither is part of this repository.
set -euo pipefail
[ $# = 2 ] || { sed -n '2,8s/^# \?//p' "$0" >&2; exit 2; }
pima=$(realpath "$1") corpus=$(realpath "$2")
cd "$(dirname "$0")/.."

source tests/python.sh
use_python numpy stanli
export LANGEVIN_DATA="$PWD/target/data"
python benches/peers/make_data.py "$LANGEVIN_DATA"
cp "$pima" "$LANGEVIN_DATA/pima.json"

# A software adapter takes hours to compile a shader for each recorded case.
skipped=(--skip every_case_as_a_shader)
cargo run --quiet -- devices --json | grep -q '"auto":null' || skipped=()
LANGEVIN_REQUIRE_GPU=1 cargo test --tests -- --ignored "${skipped[@]}"
tests/mutants.sh
tests/fuzz/run.sh
for example in lattice cox deblur moons; do
    cargo run --release --example "$example"
done

cargo build --release
conform() {
    python tests/conformance/posteriordb.py "$1" "$corpus" target/release/langevin --skip mnist-nn "${@:2}"
}
conform gradients
conform gradients --backend gpu
conform sampling --patience 120 --nuts intercept_slope_noncentered irt_2pl-irt_2pl bym2
conform sampling --only election88 --nuts election88 --nuts-draws 1000 --max-seconds 300
conform sampling --backend gpu --references --seeds 1
