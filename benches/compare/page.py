"""Run `langevin` and its peers in turn on fresh data, and rewrite the tables of the performance page."""

import argparse
import random
import re
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import answers
import family
import jobs
import others
import scale
import steps
from process import ROOT

PAGE = ROOT / "docs" / "performance.md"

SECTIONS: dict[str, Callable[[Path], str]] = {
    "steps": steps.on_cpu,
    "gpu": steps.on_gpu,
    "plot": steps.plot,
    "answers": answers.compare,
    "large": scale.large_jobs,
    "summary": scale.summary,
    "costs": family.costs,
    "family": family.beside_blackjax,
    "scaling": family.scaling,
    "corpus": others.compare,
    "evidence": jobs.evidence,
    "storing": jobs.storing,
    "stopwatch": jobs.stopwatch,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument("--posteriordb", type=Path, help="a checkout, which `corpus` needs")
    parser.add_argument("--seed", type=int, default=random.randrange(2, 10**6), help="of the data")
    options = parser.parse_args()

    data = ROOT / "target" / "fresh"
    make: list[str | Path] = [sys.executable, ROOT / "benches" / "peers" / "make_data.py", data]
    subprocess.run([*make, f"--seed={options.seed}"], check=True)
    print(f"data from seed {options.seed}")
    for name in options.only:
        if source := options.posteriordb if name == "corpus" else data:
            text = SECTIONS[name](source)
            print(text, flush=True)
            marks = rf"(<!-- {name} -->\n).*?(<!-- end -->)"
            before, start, end, after = re.split(marks, PAGE.read_text(), flags=re.DOTALL)
            PAGE.write_text(before + start + text + end + after)


if __name__ == "__main__":
    main()
