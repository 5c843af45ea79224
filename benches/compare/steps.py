"""Chain-steps a second of fixed-step MALA, beside BlackJAX."""

import os
import statistics
from pathlib import Path

from matplotlib import pyplot
from process import ROOT, WORKLOADS, figure, langevin, peer, table, workload

# About half a second of BlackJAX's steps at the chain counts below, on a few cores.
STEPS = dict(zip(WORKLOADS, [500, 2000, 200, 300, 400, 8], strict=True))

# Multiplications and additions in a step's matrix products, or the bytes of state that it must move.
PRODUCTS = {"logistic": 4 * 1000 * 25, "biglogistic": 4 * 50_000 * 50}
DIMENSIONS = {"gauss": 100, "schools": 10, "multilevel": 90, "garch": 4}


def ours(name: str, data: Path, chains: int, *flags: str) -> float:
    """The rate that `langevin bench` finds."""
    rows = langevin("bench", *workload(name, data), "--chains", chains, *flags).answer["rows"]
    return float(rows[0]["chain_steps_per_second"])


def theirs(name: str, data: Path, chains: int, forms: list[list[object]], on_cpu: bool) -> float:
    """The rate of BlackJAX in the best of these configurations."""
    common = [name, data / f"{name}.json", "--chains", chains, "--steps", STEPS[name]]
    answers = [peer("blackjax_mala", *common, *form, on_cpu=on_cpu).answer for form in forms]
    return max(float(answer["chain_steps_per_s"]) for answer in answers if answer)


def comparison(label: str, pairs: list[tuple[float, float]]) -> list[list[str]]:
    """Our rates, BlackJAX's, and their ratios with the geometric mean."""
    ratios = [a / b for a, b in pairs]
    return [
        [f"langevin, {label}", *(figure(pair[0]) for pair in pairs), ""],
        [f"BlackJAX, {label}", *(figure(pair[1]) for pair in pairs), ""],
        ["**ratio**", *(f"**{r:.1f}**" for r in [*ratios, statistics.geometric_mean(ratios)])],
    ]


def on_cpu(data: Path) -> str:
    """Both precisions, at 1,024 chains, or 256 for the large regression."""
    cores, rows = os.cpu_count() or 1, []
    for precision, wide in [("f32", []), ("f64", ["--x64"])]:
        forms: list[list[object]] = [
            [*wide, "--cpu-devices", devices, "--prng", generator]
            for devices, generator in [
                (2 ** (cores.bit_length() - 1), "threefry2x32"),
                (2 ** (cores.bit_length() + 1), "threefry2x32"),
                (2 ** (cores.bit_length() + 1), "rbg"),
            ]
        ]
        pairs = []
        for name in WORKLOADS:
            chains = 256 if name == "biglogistic" else 1024
            rate = ours(name, data, chains, "--backend=cpu", f"--precision={precision}")
            pairs.append((rate, theirs(name, data, chains, forms, on_cpu=True)))
        rows += comparison(precision, pairs)
    return table(["", *WORKLOADS, "geometric mean"], rows)


def has_gpu() -> bool:
    """Whether there is a hardware adapter."""
    return langevin("devices").answer["auto"] is not None


def on_gpu(data: Path) -> str:
    """A hardware GPU at two chain counts, with our share of the limits that JAX measures on it."""
    if not has_gpu():
        return "No figure from a hardware GPU exists yet.\n"
    limits, rows = peer("limits", on_cpu=False).answer, []
    for chains in [4096, 65_536]:
        forms: list[list[object]] = [["--prng", "threefry2x32"], ["--prng", "rbg"]]
        pairs = [
            (ours(name, data, chains, "--backend=gpu"), theirs(name, data, chains, forms, False))
            for name in WORKLOADS
        ]
        shares = [
            f"{rate * PRODUCTS[name] / limits['flops']:.0%} of arithmetic"
            if name in PRODUCTS
            else f"{rate * 16 * DIMENSIONS[name] / limits['bytes_per_s']:.0%} of bandwidth"
            for name, (rate, _) in zip(WORKLOADS, pairs, strict=True)
        ]
        rows += [*comparison(f"{chains:,} chains", pairs), ["share of the limit", *shares, ""]]
    title = f"{langevin('devices').answer['auto']}, with BlackJAX on {limits['device']}:\n\n"
    return title + table(["", *WORKLOADS, "geometric mean"], rows)


def plot(data: Path) -> str:
    """Draw the f32 rate against the number of chains. Software adapters are left out."""
    picture, axes = pyplot.subplots(figsize=(7, 4), layout="constrained")
    for colour, name in enumerate(WORKLOADS):
        for backend, line in [("cpu", "-"), ("gpu", "--")][: 1 + has_gpu()]:
            counts = [32, 64, 256, 1024, 4096] if backend == "cpu" else [256, 4096, 65_536]
            chains = ",".join(map(str, counts[: 3 if name == "biglogistic" else None]))
            flags = [f"--backend={backend}", "--precision=f32", f"--chains={chains}"]
            rows = langevin("bench", *workload(name, data), *flags).answer["rows"]
            points = [[row[key] for row in rows] for key in ("chains", "chain_steps_per_second")]
            axes.loglog(*points, f"C{colour}o{line}", label=f"{name}, {backend.upper()}")
    axes.set(xlabel="chains", ylabel="chain-steps a second")
    axes.grid(alpha=0.3)
    picture.legend(loc="outside right upper", frameon=False)
    picture.savefig(ROOT / "docs" / "throughput.png", dpi=100)
    return "![Chain-steps a second against the number of chains](throughput.png)\n"
