"""Measure BlackJAX SGLD on a logistic regression in chain-steps per second; print a JSON line."""

import argparse
import json
import statistics
import time
from pathlib import Path

import jax
import jax.numpy as jnp
import jax_models
from jax import Array

CHAINS, STEPS, BATCH = 1024, 100, 100


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--cpu-devices", type=int, default=2)
    args = parser.parse_args()

    jax_models.configure(False, args.cpu_devices)
    # Importing BlackJAX starts the backend, which freezes the device count.
    import blackjax

    data = json.loads(args.data.read_text())
    x, signs, rows = jnp.array(data["X"]), 2.0 * jnp.array(data["y"]) - 1.0, data["N"]

    def log_density(q: Array, batch: tuple[Array, Array]) -> Array:
        likelihood = jax_models.log_sigmoid(batch[1] * (q[0] + batch[0] @ q[1:])).sum()
        return rows / BATCH * likelihood - (q[0] / 5) ** 2 / 2 - ((q[1:] / 2.5) ** 2).sum() / 2

    sgld = blackjax.sgld(jax.grad(log_density))

    def run(key: Array, q: Array, x: Array, signs: Array) -> Array:
        def step(q: Array, key: Array) -> tuple[Array, None]:
            batch_key, noise_key = jax.random.split(key)
            picks = jax.random.randint(batch_key, (BATCH,), 0, rows)
            return sgld.step(noise_key, q, (x[picks], signs[picks]), 0.01 / rows), None

        return jax.lax.scan(step, q, jax.random.split(key, STEPS))[0]

    axes, shape = (0, 0, None, None), (args.cpu_devices, CHAINS // args.cpu_devices)
    compiled = jax.pmap(jax.vmap(run, in_axes=axes), in_axes=axes)
    keys, q = jax.random.split(jax.random.key(1), shape), jnp.zeros((*shape, data["K"] + 1))
    rates = []
    for _ in range(4):
        start = time.perf_counter()
        q = compiled(keys, q, x, signs).block_until_ready()
        rates.append(CHAINS * STEPS / (time.perf_counter() - start))
    # The first run compiles.
    print(
        json.dumps({"sampler": "blackjax-sgld", "chain_steps_per_s": statistics.median(rates[1:])})
    )


if __name__ == "__main__":
    main()
