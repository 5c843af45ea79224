"""The other samplers: their cost, BlackJAX's beside it, and the scaling with dimension."""

import json
import os
from pathlib import Path

import numpy as np
from matplotlib import pyplot
from process import ROOT, figure, langevin, peer, run, table, workload

SAMPLERS = [
    *["mala", "hmc", "malt", "rwm", "tamed-mala", "barker", "automala", "manifold", "ensemble"],
    *["ula", "tamed-ula", "implicit", "levy", "sgld", "sgld-cv", "psgld", "sghmc"],
    "proximal --prox l1:NAME,weight=1",
    "myula --prox l1:NAME,weight=1",
    "mala --noise student-t:5",
    "mala --blocks NAME",
    "mala --temperature 2",
]


def rate(job: list[object], sampler: str, chains: int) -> float | None:
    """Gradients a second on the CPU, or None if the sampler refuses the model."""
    flags = [
        "--backend=cpu",
        "--precision=f32",
        f"--chains={chains}",
        "--sampler",
        *sampler.split(),
    ]
    answer = langevin("bench", *job, *flags).answer
    return float(answer["rows"][0]["gradients_per_second"]) if answer else None


def costs(data: Path) -> str:
    """The time of a gradient with its share of the step, over MALA's."""
    models = {"gauss": ("x", 1024), "logistic": ("beta", 1024), "biglogistic": ("beta", 256)}
    columns = []
    for name, (variable, chains) in models.items():
        rates = [rate(workload(name, data), s.replace("NAME", variable), chains) for s in SAMPLERS]
        columns.append([f"{rates[0] / each:.2g}" if each and rates[0] else "" for each in rates])
    rows = [[f"`{sampler}`", *cells] for sampler, *cells in zip(SAMPLERS, *columns, strict=True)]
    return table(["", *models], rows)


def beside_blackjax(data: Path) -> str:
    """Barker on two workloads, and SGLD on regressions of ten predictors and two lengths."""
    cores, pairs = os.cpu_count() or 1, {}
    forms = [["--cpu-devices", 2 ** (cores.bit_length() + more)] for more in (-1, 1)]

    def best(script: str, *words: object) -> float:
        return max(float(peer(script, *words, *form).answer["chain_steps_per_s"]) for form in forms)

    for name in ["gauss", "logistic"]:
        theirs = best("blackjax_mala", name, data / f"{name}.json", "--steps=200", "--barker")
        pairs[f"Barker, {name}"] = rate(workload(name, data), "barker", 1024), theirs
    for rows in [10_000, 1_000_000]:
        rng = np.random.default_rng(0)
        x = rng.standard_normal((rows, 10)).round(3)
        y = (rng.logistic(size=rows) < x[:, 0] - x[:, 1]).astype(int)
        path = data / "batches.json"
        path.write_text(json.dumps({"N": rows, "K": 10, "X": x.tolist(), "y": y.tolist()}))
        ours = rate([workload("logistic", data)[0], "--data", path], "sgld", 1024)
        pairs[f"SGLD, 100 of {rows:,} rows"] = ours, best("blackjax_sgld", path)
    cells = [
        [title, figure(a), figure(b), f"**{a / b:.1f}**"] for title, (a, b) in pairs.items() if a
    ]
    return table(["Chain-steps a second", "langevin", "BlackJAX", "ratio"], cells)


def scaling(_: Path) -> str:
    """Fit the best acceptance at each dimension, and the growth of the least cost."""
    found, rows = run(["cargo", "bench", "--quiet", "--bench=scaling"]).answer["rows"], []
    picture, (left, right) = pyplot.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
    dims = sorted({row["dim"] for row in found})
    for colour, (sampler, best, power) in enumerate([("mala", 0.574, "1/3"), ("rwm", 0.234, "1")]):
        peaks, least = [], []
        for dim in dims:
            own = [row for row in found if (row["sampler"], row["dim"]) == (sampler, dim)]
            rates, steps = (np.array([row[key] for row in own]) for key in ("acceptance", "steps"))
            near = np.argsort(steps)[:7]
            a, b = np.polyfit(rates[near], 1 / steps[near], 2)[:2]
            peaks.append(-b / (2 * a))
            least.append(steps.min())
            left.plot(rates, steps.min() / steps, f"C{colour}", alpha=0.6)
        exponent = np.polyfit(np.log(dims), np.log(least), 1)[0]
        left.axvline(best, color=f"C{colour}", linestyle=":")
        right.loglog(dims, least, f"C{colour}o-", label=f"{sampler}: slope {exponent:.2f}")
        rows.append([f"`{sampler}`", f"{peaks[-1]:.3f}", str(best), f"{exponent:.3f}", power])
    left.set(xlabel="acceptance", ylabel="efficiency, of the best at each dimension")
    right.set(xlabel="dimension", ylabel="steps an effective draw")
    right.legend(frameon=False)
    picture.savefig(ROOT / "docs" / "scaling.png", dpi=100)
    header = [
        "",
        f"best acceptance at d = {dims[-1]:,}",
        "in theory",
        "exponent of cost",
        "in theory",
    ]
    return "![Efficiency against acceptance, and cost against dimension](scaling.png)\n\n" + table(
        header, rows
    )
