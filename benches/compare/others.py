"""Other people's programs, from a posteriordb checkout, beside stanli."""

import json
import math
import statistics
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from corpus import NoAnswerError, Posterior, unpack
from process import langevin, peer, table

ESS = 4000

# stanli is stopped after this many seconds, and counted as having finished.
PATIENCE = 8


def posteriors(checkout: Path) -> Iterator[Posterior]:
    """Each posterior that `langevin` runs, but for the full MNIST."""
    for path in sorted((checkout / "posterior_database" / "posteriors").glob("*.json")):
        with tempfile.TemporaryDirectory() as folder:
            try:
                if json.loads(path.read_text())["data_name"] != "mnist":
                    posterior = unpack(path, Path(folder))
                    if langevin("eval", posterior.program, "--data", posterior.data).answer:
                        yield posterior
            except NoAnswerError:
                continue


def whole_process(posterior: Posterior) -> list[float] | None:
    """stanli's time over ours, to equal bulk ESS: with the start of Python, and without it."""
    if posterior.reference != posterior.name:
        return None
    files = [posterior.program, posterior.data]
    trial = peer("stanli_job", *files, "--ess", f"--patience={PATIENCE}").answer
    times: list[float] = [PATIENCE, PATIENCE]
    if trial:
        draws = math.ceil(1000 * ESS / trial["min_bulk_ess"])
        theirs = peer("stanli_job", *files, f"--draws={draws}", f"--patience={PATIENCE}")
        times = [theirs.seconds, theirs.answer["wall_s"]] if theirs.answer else times
    flags = ["--backend=cpu", f"--min-ess={ESS}"]
    runs = [
        langevin("sample", files[0], "--data", files[1], *flags, f"--seed={n}") for n in range(3)
    ]
    ours = statistics.median(run.seconds if run.answer["converged"] else math.inf for run in runs)
    return [seconds / ours for seconds in times]


def gradients(posterior: Posterior) -> list[float] | None:
    """Our leapfrog steps a second over stanli's, both on all cores."""
    theirs = peer("stanli_job", posterior.program, posterior.data, "--gradients").answer
    flags = ["--backend=cpu", "--warmup=0", "--draws=1", "--step-size=1e-9", "--init=0.5"]
    flags += ["--metric=unit", "--leapfrog-steps=127", "--seed=1"]
    for thin in [1, 4, 16, 64, 256, 1024]:
        words = ["sample", posterior.program, "--data", posterior.data, *flags, f"--thin={thin}"]
        ours = langevin(*words).answer
        if not (ours and theirs):
            return None
        if ours["seconds"]["sampling"] > 0.05:
            break
    rate = ours["chains"] * 127 * thin / ours["seconds"]["sampling"]
    return [rate / theirs["gradients_per_s"]]


def compare(checkout: Path) -> str:
    """The spread of each ratio over the corpus, and every loss."""
    measures: list[tuple[Callable[[Posterior], list[float] | None], list[str]]] = [
        (whole_process, ["Whole process", "The same, less Python's start"]),
        (gradients, ["Gradients a second"]),
    ]
    found: dict[str, dict[str, float]] = {title: {} for _, titles in measures for title in titles}
    for posterior in posteriors(checkout):
        for measure, titles in measures:
            for title, ratio in zip(titles, measure(posterior) or [], strict=False):
                found[title][posterior.name] = ratio
                print(f"{title}, {posterior.name}: {ratio:.2f}", flush=True)
    rows = []
    for title, ratios in found.items():
        values = list(ratios.values())
        spread = [statistics.geometric_mean(values), statistics.median(values), min(values)]
        losses = [f"{name} ({ratio:.2f})" for name, ratio in ratios.items() if ratio < 1]
        figures = [f"{ratio:.1f}" for ratio in spread]
        rows.append([title, str(len(values)), *figures, ", ".join(losses) or "none"])
    return table(["", "posteriors", "geometric mean", "median", "least", "losses"], rows)
