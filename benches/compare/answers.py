"""Effective draws a second on the CPU, warm-up included, beside five NUTS and HMC samplers."""

import math
import os
import statistics
from pathlib import Path

from process import ROOT, WORKLOADS, figure, langevin, peer, table, workload

ESS = 10_000

# Each peer's script, and the flags of its metrics: diagonal first.
PEERS: dict[str, tuple[str, list[list[object]]]] = {
    "CmdStan": ("cmdstan_nuts", [[], ["--metric=dense_e"]]),
    "nutpie": ("nutpie_nuts", [[], ["--low-rank"]]),
    "stanli": ("stanli_nuts", [[], ["--metric=dense_e"]]),
    "NumPyro": ("numpyro_nuts", [[], ["--dense"]]),
    "BlackJAX ChEES": ("blackjax_chees", [["--init-radius=0.1"]]),
}


def theirs(script: str, flags: list[object], name: str, data: Path) -> float:
    """A peer's rate, from a run that is lengthened once if it falls short of the ESS."""
    is_jax, is_many = script.startswith(("numpyro", "blackjax")), script == "blackjax_chees"
    words = [name if is_jax else workload(name, data)[0], data / f"{name}.json", *flags]
    words += [] if is_many else ["--chains", max(2, os.cpu_count() or 1)]
    if script.startswith(("cmdstan", "nutpie")):
        words += ["--build-dir", ROOT / "target" / "peers"]
    draws = 200 if is_many else 5000
    # The full length would take each peer many minutes.
    if name == "biglogistic":
        words, draws = [*words, "--warmup=200"], draws // 4
    answer = peer(script, *words, "--draws", draws).answer
    if answer and name != "biglogistic" and ESS / 10 < answer["min_bulk_ess"] < ESS:
        longer = math.ceil(1.1 * draws * ESS / answer["min_bulk_ess"])
        answer = peer(script, *words, "--draws", longer).answer
    return float(answer["ess_per_s"]) if answer else math.nan


def ours(name: str, data: Path) -> float:
    """The median rate of three seeds, over the whole process."""
    rates = []
    for seed in range(3):
        flags = ["--backend=cpu", f"--min-ess={ESS}", f"--seed={seed}"]
        done = langevin("sample", *workload(name, data), *flags)
        least = min(variable["ess_bulk"] for variable in done.answer["variables"])
        rates.append(done.answer["converged"] * least / done.seconds)
    return statistics.median(rates)


def compare(data: Path) -> str:
    """Each peer with its better metric. The large regression's predictors want the fuller one."""
    rates = {"langevin": [ours(name, data) for name in WORKLOADS]}
    for title, (script, metrics) in PEERS.items():
        rates[title] = [
            max(
                theirs(script, flags, name, data)
                for flags in metrics[-1 if name == "biglogistic" else 0 :]
            )
            for name in WORKLOADS
        ]
    columns = zip(*rates.values(), strict=True)
    ratios = [own / max(filter(math.isfinite, others)) for own, *others in columns]
    ratios.append(statistics.geometric_mean(ratios))
    rows = [[title, *map(figure, row), ""] for title, row in rates.items()]
    rows.append(["**ratio to the best**", *(f"**{ratio:.1f}**" for ratio in ratios)])
    return table(["", *WORKLOADS, "geometric mean"], rows)
