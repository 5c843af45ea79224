"""Time BlackJAX's adaptive tempered SMC on Pima, over several seeds; print a JSON line.

It starts from the prior. Its HMC moves take the particles' covariance as their metric at each stage.
"""

import argparse
import json
import time
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import jax_models
from jax import Array


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--particles", type=int, default=4096)
    parser.add_argument("--moves", type=int, default=2)
    parser.add_argument("--leaps", type=int, default=3)
    parser.add_argument("--step-size", type=float, default=0.4)
    parser.add_argument("--target-ess", type=float, default=0.5)
    parser.add_argument("--seeds", type=int, default=20)
    args = parser.parse_args()

    import blackjax
    from blackjax.smc import adaptive_tempered, extend_params, resampling, tempered

    data = json.loads(args.data.read_text())
    x, signs = jnp.array(data["X"]), 2.0 * jnp.array(data["y"]) - 1.0
    scales = jnp.ones(data["K"]).at[0].set(10.0)
    kernel = adaptive_tempered.build_kernel(
        lambda q: jax.scipy.stats.norm.logpdf(q, 0, scales).sum(),
        lambda q: jax_models.log_sigmoid(signs * (x @ q)).sum(),
        blackjax.hmc.build_kernel(),
        blackjax.hmc.init,
        resampling.systematic,
        args.target_ess,
    )

    def stage(carry: tuple[Array, Any, Array]) -> tuple[Array, Any, Array]:
        key, state, log_evidence = carry
        key, own = jax.random.split(key)
        moves = {
            "step_size": args.step_size,
            "inverse_mass_matrix": jnp.cov(state.particles.T, aweights=state.weights),
            "num_integration_steps": args.leaps,
        }
        state, info = kernel(own, state, args.moves, extend_params(moves))
        return key, state, log_evidence + info.log_likelihood_increment

    @jax.jit
    def run(key: Array) -> Array:
        key, own = jax.random.split(key)
        state = tempered.init(scales * jax.random.normal(own, (args.particles, data["K"])))
        start = (key, state, jnp.zeros(()))
        return jax.lax.while_loop(lambda carry: carry[1].tempering_param < 1, stage, start)[2]

    # The first run compiles.
    run(jax.random.key(0)).block_until_ready()
    start = time.perf_counter()
    found = [float(run(jax.random.key(seed))) for seed in range(1, args.seeds + 1)]
    print(
        json.dumps({"log_evidence": found, "seconds": (time.perf_counter() - start) / args.seeds})
    )


if __name__ == "__main__":
    main()
