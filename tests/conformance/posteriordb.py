"""Compare `langevin eval` with Stan on every posterior of a posteriordb checkout.

    python tests/conformance/posteriordb.py POSTERIORDB target/release/langevin

The oracle is stanli (`pip install stanli`). Stan drops constants from the log density, so the
differences between points are compared, with the gradients. With `--backend gpu` the GPU's f32
gradient is compared with the CPU's f64 one, and stanli is needed only to choose the points.
The status is 1 if any posterior is wrong; a refusal is not wrong.
"""

import argparse
import json
import math
import random
import statistics
import subprocess
import sys
import tempfile
import time
import zipfile
from collections import Counter
from dataclasses import asdict, dataclass
from importlib import import_module
from pathlib import Path

POINTS = 3
F64_TOLERANCE = 1e-8
F32_TOLERANCE = 1e-3
REFUSAL_STATUS = 2
PATIENCE_SECONDS = 120


@dataclass
class Evaluation:
    """The log density and its gradient at some unconstrained points."""

    points: list[list[float]]
    log_density: list[float]
    gradient: list[list[float]]


@dataclass
class Posterior:
    """A program with its data."""

    name: str
    program: Path
    data: Path


@dataclass
class Verdict:
    """What became of one posterior, and how long source to gradient took."""

    outcome: str
    detail: str
    seconds: float | None = None


class NoAnswerError(Exception):
    """One side of a comparison gave nothing to compare."""

    def __init__(self, outcome: str, detail: str) -> None:
        super().__init__(detail)
        self.verdict = Verdict(outcome, detail)


def unpack(description: Path, folder: Path) -> Posterior:
    """Find the files that a posterior's description names, and unzip its data."""
    database = description.parents[1]
    fields = json.loads(description.read_text())
    data = f"{fields['data_name']}.json"
    zipped = database / "data" / "data" / f"{data}.zip"
    if not zipped.exists():
        raise NoAnswerError("unchecked", f"the checkout has no {zipped.name}")
    with zipfile.ZipFile(zipped) as archive:
        archive.extract(data, folder)
    program = database / "models" / "stan" / f"{fields['model_name']}.stan"
    return Posterior(description.stem, program, folder / data)


def ask_stan(posterior: Posterior) -> Evaluation:
    """Evaluate the oracle at seeded points, moving towards the origin until they are valid."""
    # stanli has no type annotations.
    model = import_module("stanli").Model(str(posterior.program), data=str(posterior.data))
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
    command = [binary, "eval", posterior.program, "--data", posterior.data, "--at", at, "--json"]
    start = time.perf_counter()
    try:
        run = subprocess.run(
            [*map(str, command), *flags],
            capture_output=True,
            text=True,
            check=False,
            timeout=PATIENCE_SECONDS,
        )
    except subprocess.TimeoutExpired as error:
        raise NoAnswerError("WRONG", f"no answer in {PATIENCE_SECONDS} s") from error
    seconds = time.perf_counter() - start
    if run.returncode != 0:
        outcome = "refused" if run.returncode == REFUSAL_STATUS else "WRONG"
        raise NoAnswerError(outcome, run.stderr.strip().partition("\n")[0])
    answer = json.loads(run.stdout)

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


def judge(description: Path, options: argparse.Namespace) -> Verdict:
    """Run the comparison that the options ask for on one posterior."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            posterior = unpack(description, Path(folder))
            wanted = oracle(options.binary, posterior, options.cache or Path(folder))
            if options.backend == "gpu":
                return against_cpu(options.binary, posterior, wanted.points)
            return against_stan(options.binary, posterior, wanted)
        except NoAnswerError as error:
            return error.verdict


def main() -> int:
    """Print a line for each posterior, and then the totals."""
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("checkout", type=Path, help="a clone of stan-dev/posteriordb")
    parser.add_argument("binary", type=Path, help="the langevin executable")
    parser.add_argument("--backend", choices=["cpu", "gpu"], default="cpu")
    parser.add_argument("--only", nargs="+", default=[""], help="parts of the names to run")
    parser.add_argument("--skip", nargs="+", default=[], help="parts of the names to leave out")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the oracle's answers")
    options = parser.parse_args()
    if options.cache:
        options.cache.mkdir(parents=True, exist_ok=True)

    verdicts = []
    for path in sorted((options.checkout / "posterior_database" / "posteriors").glob("*.json")):
        wanted = any(part in path.stem for part in options.only)
        if wanted and not any(part in path.stem for part in options.skip):
            verdict = judge(path, options)
            verdicts.append(verdict)
            took = "" if verdict.seconds is None else f"{1000 * verdict.seconds:.0f} ms"
            print(f"{verdict.outcome:9} {took:>9}  {path.stem}: {verdict.detail}", flush=True)
    if not verdicts:
        parser.error("no posterior was found")

    counts = Counter(verdict.outcome for verdict in verdicts)
    print(f"{len(verdicts)} posteriors:", ", ".join(f"{n} {name}" for name, n in counts.items()))
    if times := [verdict.seconds for verdict in verdicts if verdict.seconds is not None]:
        median = 1000 * statistics.median(times)
        print(f"source to gradient: median {median:.0f} ms, worst {max(times):.2f} s")
    return 1 if counts["WRONG"] else 0


if __name__ == "__main__":
    sys.exit(main())
