#!/usr/bin/env bash
# Coverage-guided fuzzing of the Stan, JSON and table readers. It needs a C++ compiler, for libFuzzer.
#
#     tests/fuzz/run.sh [SECONDS [READER...]]
set -euo pipefail
cd "$(dirname "$0")"
seconds=${1:-1200} readers=${*:2} work=$PWD/../../target/fuzz
host=$(rustc -vV | sed -n 's/^host: //p')

RUSTFLAGS="-Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=4 \
    -Cllvm-args=-sanitizer-coverage-inline-8bit-counters -Cllvm-args=-sanitizer-coverage-pc-table \
    -Cllvm-args=-sanitizer-coverage-trace-compares" \
    CARGO_INCREMENTAL=0 cargo build --target "$host" --target-dir "$work"

mkdir -p "$work"/{stan,json,table}
cp ../language/programs/*.stan ../../examples/models/*.stan "$work/stan"
echo '{"N": 2, "y": [1.5, NaN], "g": [[1, 2], [3, 4]], "t": {"1": 0.5, "2": [1, 2]},
       "s": [0.5, 0.5], "S": [[1, 0], [0, 1]]}' > "$work/json/seed"
printf 'y,a,b,g,h,z,s\n1.5,2,3,north,south,yes,1\n"2,000.5",1,0,south,east,no,1\n' > "$work/table/commas"
printf 'Title\r\n\r\nY;A;B;G;H;Z;S\r\n1,5;1.234;3;1;2;m;1\r\n;;\r\n2;1,000;0;2;1;f;1\r\n' > "$work/table/semicolons"

# Instrumented code is slow to reach the limits on work and size. `tests/language/limits.rs` tests those.
for reader in ${readers:-stan json table}; do
    READER=$reader "$work/$host/debug/readers" "$work/$reader" -max_total_time="$seconds" -max_len=2048 \
        -fork=1 -timeout=5 -ignore_timeouts=1 -ignore_ooms=0 -rss_limit_mb=8000 \
        -artifact_prefix="$work/$reader-"
done
