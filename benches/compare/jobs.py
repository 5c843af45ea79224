"""The evidence beside BlackJAX, the speed of storing, and a stopwatch on every command."""

import os
import shutil
import subprocess
import time
from pathlib import Path

import numpy as np
from process import BINARY, ROOT, figure, langevin, peer, run, table

PIMA_EVIDENCE = -118.493
SEEDS = 20


def evidence(_: Path) -> str:
    """The time to an error of 0.01 in Pima's log evidence, as errors fall with the root of time."""
    data = Path(os.environ["LANGEVIN_DATA"], "pima.json")

    def row(name: str, found: list[float], seconds: float) -> list[str]:
        error = float(np.sqrt(np.mean((np.array(found) - PIMA_EVIDENCE) ** 2)))
        needed = seconds * (error / 0.01) ** 2
        return [name, f"{seconds:.3g} s", f"{error:.2g}", f"{needed:.3g} s"]

    job = ["anneal", ROOT / "examples" / "models" / "pima.stan", "--data", data, "--backend=cpu"]
    runs = [langevin(*job, f"--seed={seed}") for seed in range(1, SEEDS + 1)]
    seconds = float(np.mean([each.seconds for each in runs]))
    rows = [row("langevin", [each.answer["log_evidence"] for each in runs], seconds)]
    for moves, leaps, step, share in [(1, 4, 0.35, 0.8), (2, 3, 0.5, 0.8), (2, 3, 0.4, 0.5)]:
        flags = [f"--moves={moves}", f"--leaps={leaps}", f"--step-size={step}"]
        answer = peer("blackjax_smc", data, *flags, f"--target-ess={share}").answer
        name = f"BlackJAX, {moves} × {leaps} leaps of {step}, ESS {share}"
        rows.append(row(name, answer["log_evidence"], answer["seconds"]))
    return table(["", "a run", "rms error", "time to an error of 0.01"], rows)


def plain_write(path: Path, size: int, flags: list[str]) -> float:
    """The bytes a second of `dd`."""
    count, start = size >> 25, time.perf_counter()
    words = ["if=/dev/zero", f"of={path}", "bs=32M", f"count={count}", "conv=fsync", *flags]
    subprocess.run(["dd", *words], capture_output=True, check=True)
    seconds = time.perf_counter() - start
    path.unlink()
    return (count << 25) / seconds


def storing(data: Path) -> str:
    """4,096 chains of 100 parameters beside a plain write of as many bytes. Both wait for the disk."""
    job = [
        "sample",
        "normal:dim=100",
        "--chains=4096",
        "--warmup=0",
        "--step-size=0.7",
        "--metric=unit",
    ]
    path, rows = data / "run.zarr", []

    def measure(*words: object) -> tuple[float, float]:
        start = time.perf_counter()
        done = subprocess.run(
            ["time", "-f", "%M", BINARY, *map(str, words)], capture_output=True, check=False
        )
        return time.perf_counter() - start, int(done.stderr.split()[-1]) / 1024

    for draws in [100, 1000]:
        plain, _ = measure(*job, f"--draws={draws}")
        seconds, peak = measure(*job, f"--draws={draws}", "--output", path)
        size = sum(file.stat().st_size for file in path.rglob("*") if file.is_file())
        shutil.rmtree(path)
        disk = max(plain_write(path, size, flags) for flags in [[], ["oflag=direct"]])
        times = [f"{plain:.2f} s", f"{seconds:.2f} s"]
        rates = [f"{figure(size / seconds)}B/s", f"{figure(disk)}B/s"]
        rows.append([f"{draws:,}", f"{figure(size)}B", *times, *rates, f"{peak:.0f} MiB"])
    return table(["draws", "size", "not stored", "stored", "rate", "the disk", "peak memory"], rows)


def stopwatch(_: Path) -> str:
    """Seconds through the command and through the library. A star marks status 3."""
    found = run(["cargo", "bench", "--quiet", "--bench=stopwatch"]).answer["rows"]
    rows: dict[str, list[str]] = {}
    for each in found:
        star = "\\*" if each["status"] else ""
        cell = f"{each['command']:.2g} / {each['library']:.2g}{star}"
        rows.setdefault(each["job"], [f"`{each['job']}`"]).append(cell)
    sizes = sorted({each["size"] for each in found})
    return table(["", *(f"{size:,}" for size in sizes)], list(rows.values()))
