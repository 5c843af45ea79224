"""Run stanli from Stan text to a printed summary, or time its gradients; end with a JSON line."""

import argparse
import json
import os
import signal
import time

import numpy as np
import stanli


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("data")
    parser.add_argument("--draws", type=int, default=1000, help="per chain")
    parser.add_argument("--ess", action="store_true", help="also ask ArviZ for the least bulk ESS")
    parser.add_argument("--gradients", action="store_true", help="time gradients on all cores")
    parser.add_argument("--patience", type=int, default=0, help="seconds before it is killed")
    args = parser.parse_args()
    signal.alarm(args.patience)

    start = time.perf_counter()
    model = stanli.Model(args.model, data=args.data)
    if args.gradients:
        print(json.dumps({"gradients_per_s": gradient_rate(model)}))
        return
    fit = model.sample(samples=args.draws, refresh=0)
    print(fit.summary())
    answer = {"wall_s": time.perf_counter() - start}
    if args.ess:
        signal.alarm(0)
        import arviz

        draws = fit.draws()
        moving = arviz.convert_to_dataset(draws[:, :, draws.std(axis=(0, 1)) > 0])
        answer["min_bulk_ess"] = float(np.nanmin(arviz.ess(moving, method="bulk")["x"]))
    print(json.dumps(answer))


def gradient_rate(model: "stanli.Model") -> float:
    """Leapfrog steps a second, with a step so short that every tree has its greatest depth."""
    draws, column = 1, stanli.SAMPLER_COLUMNS.index("n_leapfrog__")
    while True:
        start = time.perf_counter()
        fit = model.sample(
            chains=os.cpu_count(),
            warmup=0,
            samples=draws,
            max_depth=7,
            step_size=1e-9,
            adapt_engaged=False,
            init_radius=0.5,
            refresh=0,
        )
        seconds = time.perf_counter() - start
        if seconds > 0.05:
            return float(fit.sampler_stats[:, :, column].sum() / seconds)
        draws *= 3


if __name__ == "__main__":
    main()
