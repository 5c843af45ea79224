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
NUTS_DRAWS = 5000

# Each variable's mean and standard deviation.
Moments = dict[str, tuple[float, float]]


def published(database: Path, name: str) -> Moments:
    """The moments of the reference draws, or their rounded summary if the draws are absent."""
    folder = database / "reference_posteriors"
    zipped = folder / "draws" / "draws" / f"{name}.json.zip"
    if zipped.exists():
        with zipfile.ZipFile(zipped) as archive:
            chains = json.loads(archive.read(f"{name}.json"))
        draws = {key: np.array([chain[key] for chain in chains]) for key in chains[0]}
        return {key: (values.mean(), values.std()) for key, values in draws.items()}
    means, squares = (
        json.loads((folder / "summary_statistics" / key / key / f"{name}.json").read_text())
        for key in ("mean_value", "mean_squared_value")
    )
    columns = zip(means["names"], means["mean_value"], squares["mean_squared_value"], strict=True)
    return {key: (mean, (square - mean**2) ** 0.5) for key, mean, square in columns}


def nuts(posterior: Posterior, cache: Path) -> Moments:
    """The moments of four long chains, computed once for each cache."""
    path = cache / f"{posterior.name}.nuts.json"
    if not path.exists():
        model = stanli.Model(str(posterior.program), data=str(posterior.data))
        fit = model.sample(chains=4, samples=NUTS_DRAWS, delta=0.9, refresh=0)
        draws = fit.draws()
        moments = zip(draws.mean(axis=(0, 1)), draws.std(axis=(0, 1)), strict=True)
        path.write_text(json.dumps(dict(zip(fit.names, moments, strict=True))))
    return json.loads(path.read_text())


def errors(variables: list[dict[str, Any]], wanted: Moments) -> tuple[float, float]:
    """The worst error of a mean and of a standard deviation, in the wanted standard deviations."""
    found = {variable["name"]: variable for variable in variables}
    pairs = [
        (abs(found[name]["mean"] - mean) / sd, abs(found[name]["sd"] / sd - 1))
        for name, (mean, sd) in wanted.items()
        if sd > 1e-12 * abs(mean)
    ]
    return max(pair[0] for pair in pairs), max(pair[1] for pair in pairs)


def judge(posterior: Posterior, options: argparse.Namespace) -> Verdict:
    """Sample with each seed. With nothing to compare with, one seed shows whether it converges."""
    wanted = None
    if posterior.reference:
        wanted = published(options.checkout / "posterior_database", posterior.reference)
    elif any(part in posterior.name for part in options.nuts):
        wanted = nuts(posterior, options.cache)
    seeds = range(1, 1 + (options.seeds if posterior.reference else 1))
    flags = ["--backend", options.backend]
    timed = [run(options.binary, "sample", posterior, [*flags, f"--seed={n}"]) for n in seeds]
    runs, seconds = [each[0] for each in timed], max(each[1] for each in timed)
    trusted = [each for each in runs if each["converged"]]
    problems = [each["problems"][0] for each in runs if not each["converged"]]
    outcome, detail = (
        "converged",
        "{precision}, {gradient_evaluations:,} gradients".format(**runs[0]),
    )
    if wanted and trusted:
        mean, sd = np.max([errors(each["variables"], wanted) for each in trusted], axis=0)
        outcome = "right" if mean <= MEAN_TOLERANCE and sd <= SD_TOLERANCE else "WRONG"
        detail += f", means within {mean:.3f} sd, sds within {sd:.1%}"
    if problems:
        outcome = "WRONG" if outcome == "WRONG" else "flagged"
        detail += f"; {len(problems)} of {len(runs)} flagged: {problems[0].partition('. ')[0]}"
    return Verdict(outcome, detail, seconds)
