#!/usr/bin/env bash
# Runs the tests, the GPU's among them. Where there is no adapter it installs a software one.
# Arguments go to `cargo test`.
set -euo pipefail
cd "$(dirname "$0")/.."

if cargo run --quiet -- devices --json | grep -q '"adapters":\[\]'; then
    if ! command -v apt-get > /dev/null; then
        echo "There is no GPU adapter. Install a Vulkan driver, such as Mesa's lavapipe." >&2
        exit 1
    fi
    as_root=(env)
    [ "$(id -u)" = 0 ] || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends mesa-vulkan-drivers libvulkan1
fi

LANGEVIN_REQUIRE_GPU=1 cargo test "$@"
cargo test --test language -- --ignored on_the_gpu
