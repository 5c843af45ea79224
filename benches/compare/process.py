"""Running `langevin` and the peers' scripts, each in a process of its own."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("LANGEVIN", ROOT / "target" / "release" / "langevin"))
WORKLOADS = ["gauss", "schools", "logistic", "multilevel", "garch", "biglogistic"]


@dataclass
class Finished:
    """The JSON on a process's last line, or None if it printed none; and what the process took."""

    answer: Any
    seconds: float


def run(words: list[object], environment: dict[str, str] | None = None) -> Finished:
    """Run a command to its end. A failure is shown, and the comparison goes on without it."""
    start = time.perf_counter()
    done = subprocess.run(
        list(map(str, words)),
        capture_output=True,
        env=os.environ | (environment or {}),
        check=False,
    )
    seconds, lines = time.perf_counter() - start, done.stdout.splitlines()
    answer = json.loads(lines[-1]) if lines and lines[-1].startswith(b"{") else None
    if answer is None:
        print("no answer from", *words, done.stderr.decode()[-300:], file=sys.stderr)
    return Finished(answer, seconds)


def langevin(*words: object) -> Finished:
    """Run the release build."""
    return run([BINARY, *words, "--json"])


def peer(script: str, *words: object, on_cpu: bool = True) -> Finished:
    """Run a script of `benches/peers`."""
    path = ROOT / "benches" / "peers" / f"{script}.py"
    environment = {"JAX_PLATFORMS": "cpu"} if on_cpu else {}
    # A CmdStan from conda compiles for a newer C++ library than Python may have loaded.
    library = Path(os.environ.get("CMDSTAN", "/"), "../../lib/libstdc++.so.6")
    if script == "nutpie_nuts" and library.exists():
        environment["LD_PRELOAD"] = str(library)
    return run([sys.executable, path, *words], environment)


def workload(name: str, data: Path) -> list[object]:
    """The arguments that give `langevin` one of the workloads."""
    return [ROOT / "examples" / "models" / f"{name}.stan", "--data", data / f"{name}.json"]


def figure(value: float) -> str:
    """Three significant digits, with a suffix from thousands on."""
    for size, suffix in [(1e9, "G"), (1e6, "M"), (1e3, "k")]:
        if value >= 0.9995 * size:
            return f"{value / size:.3g}{suffix}"
    return f"{value:.3g}"


def table(header: list[str], rows: list[list[str]]) -> str:
    """A Markdown table."""
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows])
