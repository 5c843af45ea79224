"""Record Stan's values for programs/*.stan, each in a JSON file beside its program.

    CMDSTAN=/path/to/cmdstan python tests/language/record.py [NAME ...]

The files in the repository come from CmdStan 2.39.
"""

import csv
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

POINTS = 6

# One step too short to move gives a seeded point, with the gradient and the variables there.
STAND_STILL = (
    "sample num_warmup=0 num_samples=1 adapt engaged=0 algorithm=hmc stepsize=1e-100 "
    "engine=nuts max_depth=1 init=1 "
    "output file=draw.csv diagnostic_file=point.csv sig_figs=17 random"
)


def only_row(path: Path) -> dict[str, float]:
    """The one row of a CSV file from CmdStan."""
    lines = [line for line in path.read_text().splitlines() if not line.startswith("#")]
    return {name: float(value) for name, value in next(csv.DictReader(lines)).items()}


def bracketed(name: str) -> str:
    """A CSV column's name as a program would write it: `a.1.2:3` is `a[1,2].3`."""
    indexed = re.sub(r"(\.\d+)+", lambda run: f"[{run[0][1:].replace('.', ',')}]", name)
    return indexed.replace(":", ".")


def evaluate(executable: Path, seed: int) -> dict[str, object]:
    """Stan's values at the point that `seed` picks."""
    folder = executable.parent
    command = [str(executable), *STAND_STILL.split(), f"seed={seed}"]
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    draw = only_row(folder / "draw.csv")
    # The diagnostics are the position, the momentum, and the gradient of minus the log density.
    state = [x for name, x in only_row(folder / "point.csv").items() if not name.endswith("__")]
    dim = len(state) // 3
    return {
        "point": state[:dim],
        "log_density": draw["lp__"],
        "gradient": [-slope for slope in state[2 * dim :]],
        "variables": {bracketed(name): x for name, x in draw.items() if not name.endswith("__")},
    }


def record(program: Path) -> None:
    """Compile `program`, and write its values with a point to a line."""
    with tempfile.TemporaryDirectory() as folder:
        executable = Path(shutil.copy(program, folder)).with_suffix("")
        subprocess.run(["make", "-sC", os.environ["CMDSTAN"], "O=0", executable], check=True)
        cases = [evaluate(executable, seed) for seed in range(1, POINTS + 1)]
    lines = [json.dumps(case, separators=(",", ":"), allow_nan=False) for case in cases]
    program.with_suffix(".json").write_text("[" + ",\n".join(lines) + "]\n")


if __name__ == "__main__":
    for path in sorted((Path(__file__).parent / "programs").glob("*.stan")):
        if path.stem in sys.argv[1:] or len(sys.argv) == 1:
            record(path)
