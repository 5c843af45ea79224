"""Default runs against the corpus's reference draws, or against long runs of stanli's NUTS."""

import argparse
import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import stanli
from corpus import Posterior, Verdict, run

MEAN_TOLERANCE = 0.1
SD_TOLERANCE = 0.1

# A NUTS run's own error is allowed for, up to this many of its standard errors.
NUTS_ERRORS = 4.5

# Each variable's mean and standard deviation, and the errors allowed for in each, in the latter.
Moments = dict[str, tuple[float, float, float, float]]


def published(database: Path, name: str) -> Moments:
    """The moments of the reference draws, or their rounded summary if the draws are absent."""
    folder = database / "reference_posteriors"
    zipped = folder / "draws" / "draws" / f"{name}.json.zip"
    if zipped.exists():
        with zipfile.ZipFile(zipped) as archive:
            chains = json.loads(archive.read(f"{name}.json"))
        draws = {key: np.array([chain[key] for chain in chains]) for key in chains[0]}
        return {key: (values.mean(), values.std(), 0, 0) for key, values in draws.items()}
    means, squares = (
        json.loads((folder / "summary_statistics" / key / key / f"{name}.json").read_text())
        for key in ("mean_value", "mean_squared_value")
    )
    columns = zip(means["names"], means["mean_value"], squares["mean_squared_value"], strict=True)
    return {key: (mean, (square - mean**2) ** 0.5, 0, 0) for key, mean, square in columns}


def nuts(posterior: Posterior, options: argparse.Namespace) -> Moments:
    """The moments of two long chains, computed once for each cache."""
    path = options.cache / f"{posterior.name}.nuts.json"
    if not path.exists():
        model = stanli.Model(str(posterior.program), data=str(posterior.data))
        fit = model.sample(chains=2, warmup=500, samples=options.nuts_draws, refresh=0)
        batches = fit.draws().reshape(40, -1, len(fit.names))
        mean, sd = batches.mean(axis=(0, 1)), batches.std(axis=(0, 1))
        scaled = (batches - mean) / np.maximum(sd, 1e-300)
        allowed = [
            NUTS_ERRORS * x.mean(axis=1).std(axis=0) / 40**0.5 for x in (scaled, scaled**2 / 2)
        ]
        moments = zip(mean, sd, *allowed, strict=True)
        path.write_text(json.dumps(dict(zip(fit.names, moments, strict=True))))
    return json.loads(path.read_text())


def errors(variables: list[dict[str, Any]], wanted: Moments) -> list[float]:
    """The worst error of a mean and of an sd, in the wanted sds; then the same, less allowances."""
    found = {variable["name"]: variable for variable in variables}
    rows = []
    for name, (mean, sd, *allowed) in wanted.items():
        if sd > 1e-12 * abs(mean):
            error = np.abs([(found[name]["mean"] - mean) / sd, found[name]["sd"] / sd - 1])
            rows.append([*error, *(error - allowed)])
    return list(np.max(rows, axis=0))


def judge(posterior: Posterior, options: argparse.Namespace) -> Verdict:
    """Sample with each seed. With nothing to compare with, one seed shows whether it converges."""
    wanted = None
    if posterior.reference:
        wanted = published(options.checkout / "posterior_database", posterior.reference)
    elif any(part in posterior.name for part in options.nuts):
        wanted = nuts(posterior, options)
    seeds = range(1, 1 + (options.seeds if posterior.reference else 1))
    flags = ["--backend", options.backend]
    flags += [f"--max-seconds={options.max_seconds}"] if options.max_seconds else []
    timed = [
        run(options.binary, "sample", posterior, [*flags, f"--seed={n}"], options.patience)
        for n in seeds
    ]
    runs, seconds = [each[0] for each in timed], max(each[1] for each in timed)
    trusted = [each for each in runs if each["converged"]]
    problems = [each["problems"][0] for each in runs if not each["converged"]]
    outcome, detail = (
        "converged",
        "{precision}, {gradient_evaluations:,} gradients".format(**runs[0]),
    )
    if wanted:
        worst = np.max([errors(each["variables"], wanted) for each in trusted or runs], axis=0)
        is_right = worst[2] <= MEAN_TOLERANCE and worst[3] <= SD_TOLERANCE
        outcome = "right" if is_right or not trusted else "WRONG"
        detail += f", means within {worst[0]:.3f} sd, sds within {worst[1]:.1%}"
    if problems:
        outcome = "WRONG" if outcome == "WRONG" else "flagged"
        detail += f"; {len(problems)} of {len(runs)} flagged: {problems[0].partition('. ')[0]}"
    return Verdict(outcome, detail, seconds)
