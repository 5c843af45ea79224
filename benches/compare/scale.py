"""Time and peak memory of the largest jobs, and the summary beside ArviZ's."""

import json
import time
from pathlib import Path

import arviz
import numpy as np
from process import BINARY, ROOT, langevin, run, table

ROWS = 1_000_000


def large_jobs(data: Path) -> str:
    """Short runs on each back end. Their times on a software adapter would mean nothing."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal((ROWS, 4)).round(3)
    y = (rng.logistic(size=ROWS) < x @ [1, -1, 0.5, 0]).astype(int)
    (data / "tall.json").write_text(
        json.dumps({"N": ROWS, "K": 4, "X": x.tolist(), "y": y.tolist()})
    )
    tall = [ROOT / "examples" / "models" / "logistic.stan", "--data", data / "tall.json"]
    jobs: dict[str, list[object]] = {
        "32 chains, 10 parameters": ["normal:dim=10", "--chains=32"],
        "The same, for 5,000 warm-up steps": ["normal:dim=10", "--chains=32", "--warmup=5000"],
        "1,000,000 chains, 10 parameters": ["normal:dim=10", "--chains=1000000"],
        "1,024 chains, 10,000 parameters": ["normal:dim=10000", "--chains=1024"],
        "64 chains, logistic regression on 1,000,000 rows": [*tall, "--chains=64"],
    }
    adapters, rows = langevin("devices").answer["adapters"], []
    for title, job in jobs.items():
        lengths = ["--sampler=mala", "--draws=10", "--seed=1"]
        lengths += [] if "--warmup=5000" in job else ["--warmup=20"]
        cells = [title]
        for backend in ["cpu", "gpu"][: 1 + bool(adapters)]:
            # A child's own count of its peak starts at this process's, so GNU time measures it.
            timer = ["time", "--quiet", "--format=%M", "--output", data / "peak"]
            done = run([*timer, BINARY, "sample", *job, *lengths, f"--backend={backend}", "--json"])
            peak = int((data / "peak").read_text()) / 1024
            is_timed = backend == "cpu" or not adapters[0]["is_software"]
            cost = f"{peak:.0f} MiB" + f", {done.seconds:.1f} s" * is_timed
            cells.append(cost if done.answer else "failed")
        rows.append(cells)
    return table(["", "CPU", *(adapter["name"] for adapter in adapters[:1])], rows)


def summary(data: Path) -> str:
    """Both summarise the same autocorrelated draws."""
    rows = []
    for chains, length, variables in [(64, 500, 100), (4096, 50, 10), (4, 20_000, 10)]:
        draws = np.random.default_rng(0).standard_normal((length, variables, chains))
        for index in range(1, length):
            draws[index] += 0.5 * draws[index - 1]
        draws.tofile(data / "draws")
        dataset = arviz.convert_to_dataset(np.ascontiguousarray(draws.transpose(2, 0, 1)))
        start = time.perf_counter()
        arviz.summary(dataset)
        theirs = time.perf_counter() - start
        bench = ["cargo", "bench", "--quiet", "--bench=summary", "--"]
        ours = run([*bench, data / "draws", variables, chains]).answer["seconds"]
        shape = f"{chains:,} × {length:,} × {variables}"
        rows.append(
            [shape, f"{1000 * ours:.0f} ms", f"{1000 * theirs:.0f} ms", f"**{theirs / ours:.0f}**"]
        )
    return table(["chains × draws × variables", "langevin", "ArviZ", "ratio"], rows)
