"""Measure the arithmetic and the bandwidth that JAX's default device can reach; print a JSON line."""

import json
import time
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array

SIDE = 8192


def least_seconds(function: Callable[[Array], Array], argument: Array) -> float:
    """The best of several timings, of which the first compiles."""
    compiled, timings = jax.jit(function), []
    for _ in range(5):
        start = time.perf_counter()
        compiled(argument).block_until_ready()
        timings.append(time.perf_counter() - start)
    return min(timings)


def main() -> None:
    matrix = jnp.ones((SIDE, SIDE), jnp.float32)
    product = least_seconds(lambda x: jnp.matmul(x, x, precision="highest"), matrix)
    copy = least_seconds(lambda x: x + 1, matrix)
    limits = {"flops": 2 * SIDE**3 / product, "bytes_per_s": 2 * matrix.nbytes / copy}
    print(json.dumps({"device": jax.devices()[0].device_kind} | limits))


if __name__ == "__main__":
    main()
