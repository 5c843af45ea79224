"""Log densities and gradients against Stan's, or the GPU's against the CPU's.

Stan drops constants from the log density, so the differences between points are compared.
"""

import argparse
import json
import math
import random
from dataclasses import asdict, dataclass
from pathlib import Path

import stanli
from corpus import NoAnswerError, Posterior, Verdict, run

POINTS = 3
F64_TOLERANCE = 1e-8
F32_TOLERANCE = 1e-3


@dataclass
class Evaluation:
    """The log density and its gradient at some unconstrained points."""

    points: list[list[float]]
    log_density: list[float]
    gradient: list[list[float]]


def ask_stan(posterior: Posterior) -> Evaluation:
    """Evaluate the oracle at seeded points, moving towards the origin until they are valid."""
    model = stanli.Model(str(posterior.program), data=str(posterior.data))
    generator = random.Random(posterior.name)
    found = Evaluation([], [], [])
    for attempt in range(200):
        radius = 0.9**attempt
        point = [generator.uniform(-radius, radius) for _ in range(model.n_unconstrained)]
        try:
            log_density, gradient = model.log_prob_grad(point)
        except (RuntimeError, ValueError):
            continue
        if all(map(math.isfinite, [log_density, *gradient])):
            found.points.append(point)
            found.log_density.append(float(log_density))
            found.gradient.append([float(slope) for slope in gradient])
        if len(found.points) == POINTS:
            return found
    raise RuntimeError("it has no valid point")


def oracle(binary: Path, posterior: Posterior, cache: Path) -> Evaluation:
    """The oracle's values, computed once for each cache."""
    path = cache / f"{posterior.name}.oracle.json"
    if not path.exists():
        try:
            path.write_text(json.dumps(asdict(ask_stan(posterior))))
        except (RuntimeError, ValueError) as error:
            # A program that is refused needs no oracle.
            evaluate(binary, posterior, [], [])
            raise NoAnswerError("unchecked", f"the oracle failed: {error}") from error
    return Evaluation(**json.loads(path.read_text()))


def evaluate(
    binary: Path, posterior: Posterior, points: list[list[float]], flags: list[str]
) -> tuple[Evaluation, float]:
    """Run `langevin eval`, and return its answer with the seconds that it took."""
    at = posterior.data.with_name("points.json")
    at.write_text(json.dumps(points))
    answer, seconds = run(binary, "eval", posterior, ["--at", str(at), *flags])

    def numbers(values: list[float | None]) -> list[float]:
        return [math.nan if value is None else value for value in values]

    gradient = [numbers(row) for row in answer["gradient"]]
    return Evaluation(points, numbers(answer["log_density"]), gradient), seconds


def relative_error(found: list[float], wanted: list[float]) -> float:
    """The largest error, against the largest wanted value or 1. Infinite if any is NaN."""
    errors = [abs(a - b) for a, b in zip(found, wanted, strict=True)]
    if not all(map(math.isfinite, errors)):
        return math.inf
    return max(errors, default=0.0) / max([1.0, *map(abs, wanted)])


def gradient_error(found: Evaluation, wanted: Evaluation) -> float:
    """The relative error of the gradient at the worst point."""
    return max(map(relative_error, found.gradient, wanted.gradient))


def density_error(found: Evaluation, wanted: Evaluation) -> float:
    """The relative error of the differences in log density from the first point."""

    def differences(values: list[float]) -> list[float]:
        return [value - values[0] for value in values]

    return relative_error(differences(found.log_density), differences(wanted.log_density))


def against_stan(binary: Path, posterior: Posterior, wanted: Evaluation) -> Verdict:
    """Hold the CPU in f64 to the oracle."""
    found, seconds = evaluate(binary, posterior, wanted.points, [])
    density, gradient = density_error(found, wanted), gradient_error(found, wanted)
    outcome = "match" if max(density, gradient) <= F64_TOLERANCE else "WRONG"
    return Verdict(outcome, f"log density {density:.0e}, gradient {gradient:.0e}", seconds)


def against_cpu(binary: Path, posterior: Posterior, points: list[list[float]]) -> Verdict:
    """Hold the GPU to the CPU in f64, where the CPU in f32 shows that f32 is enough."""
    wanted, _ = evaluate(binary, posterior, points, [])
    found, seconds = evaluate(binary, posterior, points, ["--backend", "gpu"])
    error = gradient_error(found, wanted)
    if error <= F32_TOLERANCE:
        return Verdict("match", f"gradient {error:.0e}", seconds)
    single, _ = evaluate(binary, posterior, points, ["--precision", "f32"])
    floor = gradient_error(single, wanted)
    outcome = "WRONG" if floor <= F32_TOLERANCE else "needs-f64"
    return Verdict(outcome, f"gradient {error:.0e}, and {floor:.0e} on the CPU in f32", seconds)


def judge(posterior: Posterior, options: argparse.Namespace) -> Verdict:
    """Run the comparison that the options ask for."""
    wanted = oracle(options.binary, posterior, options.cache)
    if options.backend == "gpu":
        return against_cpu(options.binary, posterior, wanted.points)
    return against_stan(options.binary, posterior, wanted)
