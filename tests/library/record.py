"""Fill in the cases in cases/*.txt that have no expected numbers yet; with --all, redo every case.

A case is a line `expression @ point => value gradient`, where the point gives `a`, `b`, `c`, `d`
and `f`. A case with no point uses fixture.stan, at `a` = 0. What is recorded is digest.stan's
number for the expression, or `rejected`.

The oracle is CmdStan 2.39, in the folder $CMDSTAN. But Stan loses accuracy in the tails, so
scalar.txt and univariate.txt come from formulas.py, which needs mpmath. There CmdStan confirms the
first case of each function, so that the formulas are known to mean what Stan means.
"""

import csv
import json
import math
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from formulas import FUNCTIONS, mp

HERE = Path(__file__).parent
NAMES = "abcdf"
NOT_IN_STAN = {
    "fabs",
    "multiply_log",
    "binomial_coefficient_log",
    "loglogistic_lcdf",
    "loglogistic_lccdf",
    "beta_proportion_cdf",
}

# The value and then the gradient, or nothing for a point that is rejected.
Numbers = list[float]


@dataclass
class Case:
    """An expression, or in constraint.txt the declaration of a parameter `x`."""

    text: str
    point: list[float]

    @staticmethod
    def parse(line: str) -> "Case":
        text, _, point = line.partition(" @ ")
        return Case(text, [float(x) for x in point.split()])


def program(texts: list[str], declarations: bool) -> str:
    """One program for all the cases, of which its data `k` picks one, with `n` coordinates."""
    if declarations:
        # A parameter that is not picked is an empty array.
        parameters = "".join(
            f"array[k == {k}] {text}{k};".replace("] array[", ", ") for k, text in enumerate(texts)
        )
        texts, locals_ = [f"x{k}[1]" for k in range(len(texts))], ""
    else:
        parameters = "array[n] real q;"
        locals_ = "".join(f"real {x} = n > {i} ? q[{i + 1}] : 0;" for i, x in enumerate(NAMES))
        locals_ += "\n" + (HERE / "fixture.stan").read_text()
    cases = "".join(f"if (k == {k}) target += digest({text});\n" for k, text in enumerate(texts))
    return f"""functions {{ {(HERE / "digest.stan").read_text()} }}
        data {{ int k, n; }} parameters {{ {parameters} }} model {{ {locals_} {cases} }}"""


def from_stan(cases: list[Case], declarations: bool = False) -> list[Numbers]:
    if not cases:
        return []
    texts = sorted({case.text for case in cases})
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "cases.stan").write_text(program(texts, declarations))
        build = [
            "make",
            "-s",
            "-C",
            os.environ["CMDSTAN"],
            "O=0",
            str(folder / "cases"),
        ]
        subprocess.run(build, check=True)
        return [run(folder, texts.index(case.text), case.point or [0.0]) for case in cases]


def run(folder: Path, k: int, point: list[float]) -> Numbers:
    (folder / "data.json").write_text(json.dumps({"k": k, "n": len(point)}))
    (folder / "point.json").write_text(json.dumps({"params_r": point}))
    command = (
        "./cases log_prob unconstrained_params=point.json data file=data.json output sig_figs=17"
    )
    done = subprocess.run(command.split(), cwd=folder, capture_output=True, check=False)
    if b"Exception" in done.stderr + done.stdout:
        return []
    done.check_returncode()
    *_, last = csv.reader((folder / "output.csv").read_text().splitlines())
    return [float(x) for x in last]


def from_formula(case: Case) -> Numbers:
    def at(moved: int, step: Any) -> Any:
        values = [mp.mpf(x) + step * (k == moved) for k, x in enumerate(case.point)]
        python = case.text.replace("|", ",").replace("'", "")
        return eval(python, FUNCTIONS | dict(zip(NAMES, values, strict=False)))

    steps = [mp.mpf(10) ** -20 * (abs(x) or 1) for x in case.point]
    gradient = [(at(k, step) - at(k, -step)) / (2 * step) for k, step in enumerate(steps)]
    return [float(x) for x in [at(0, 0), *gradient]]


def confirm(cases: list[Case], due: list[Case]) -> None:
    """Check with Stan each case that is `due` and is the first of its function."""
    firsts = {re.split(r"\W", case.text)[0]: case for case in reversed(cases)}
    checked = [case for name, case in firsts.items() if name not in NOT_IN_STAN and case in due]
    for case, stan in zip(checked, from_stan(checked), strict=True):
        value = from_formula(case)[0]
        if not stan or not math.isclose(stan[0], value, rel_tol=1e-7):
            sys.exit(f"{case}: the formula gives {value}, and Stan {stan}")


def written(numbers: Numbers) -> str:
    accepted = bool(numbers) and numbers[0] > -math.inf
    return " ".join(f"{x:.12g}" for x in numbers) if accepted else "rejected"


def record(path: Path, everything: bool) -> None:
    lines = path.read_text().splitlines()
    texts = {k: line.partition(" =>")[0] for k, line in enumerate(lines) if line and line[0] != "#"}
    due = {k: Case.parse(text) for k, text in texts.items() if everything or text == lines[k]}
    cases = list(due.values())
    if path.stem in ("scalar", "univariate"):
        confirm([Case.parse(text) for text in texts.values()], cases)
        results = [from_formula(case) for case in cases]
    else:
        results = from_stan(cases, declarations=path.stem == "constraint")
    for k, numbers in zip(due, results, strict=True):
        lines[k] = f"{texts[k]} => {written(numbers)}"
    path.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    for file in sorted(HERE.glob("cases/*.txt")):
        record(file, everything="--all" in sys.argv)
