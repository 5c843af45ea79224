#!/usr/bin/env bash
# Runs the tests and the examples. It installs what they need: a software GPU where there is no adapter,
# Open MPI, Chromium, and the Python readers. Arguments go to `cargo test`.
set -euo pipefail
cd "$(dirname "$0")/.."

# With no desktop, Mesa's layer that orders adapters for one only prints errors.
[ -n "${XDG_RUNTIME_DIR:-}" ] || export NODEVICE_SELECT=1

missing=()
cargo test --no-run "$@"
target/debug/langevin devices --json | grep -q '"adapters":\[\]' && missing+=(mesa-vulkan-drivers libvulkan1)
command -v mpirun > /dev/null || missing+=(openmpi-bin)
command -v chromium > /dev/null || missing+=(chromium fonts-dejavu-core)
command -v pgrep > /dev/null || missing+=(procps)
if [ ${#missing[@]} != 0 ]; then
    if ! command -v apt-get > /dev/null; then
        echo "Install what Debian calls: ${missing[*]}. Or run only \`cargo test\`." >&2
        exit 1
    fi
    as_root=(env)
    [ "$(id -u)" = 0 ] || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}"
fi

LANGEVIN_REQUIRE_GPU=1 cargo test "$@"
cargo test --test language -- --ignored on_the_gpu

cargo build --examples
for example in stan regression gradient host device; do
    "target/debug/examples/$example"
done
for example in lattice cox deblur moons; do
    "target/debug/examples/$example" 16
    "target/debug/examples/$example" 8 gpu
done

source tests/python.sh
use_python pytest xarray zarr arviz cmdstanpy playwright
pytest -q -p no:cacheprovider tests/outside
