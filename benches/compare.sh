#!/usr/bin/env bash
# Times langevin beside its peers, and rewrites the tables of docs/performance.md. `--help` lists the
# sections. CmdStan and nutpie need CMDSTAN and CXX to name a CmdStan and its C++ compiler, and
# `large` and `storing` need GNU time. `evidence` needs pima.json in the folder LANGEVIN_DATA.
set -euo pipefail
cd "$(dirname "$0")/.."

source tests/python.sh
jax=jax
command -v nvidia-smi > /dev/null && jax='jax[cuda12]'
use_python "$jax" blackjax optax numpyro nutpie stanli cmdstanpy 'arviz<1' matplotlib
cargo build --release
PYTHONPATH=tests/conformance python benches/compare/page.py "$@"
