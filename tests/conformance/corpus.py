"""The posteriors of a posteriordb checkout, and running `langevin` on one."""

import json
import subprocess
import time
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

REFUSED, UNTRUSTED = 2, 3


@dataclass
class Posterior:
    """A program with its data."""

    name: str
    program: Path
    data: Path
    # The name of the corpus's own long run, which may be of another program for the same posterior.
    reference: str | None


@dataclass
class Verdict:
    """What became of one posterior, and how long `langevin` took."""

    outcome: str
    detail: str
    seconds: float | None = None


class NoAnswerError(Exception):
    """One side of a comparison gave nothing to compare."""

    def __init__(self, outcome: str, detail: str) -> None:
        super().__init__(detail)
        self.verdict = Verdict(outcome, detail)


def unpack(description: Path, folder: Path) -> Posterior:
    """Find the files that a posterior's description names, and unzip its data."""
    database = description.parents[1]
    fields = json.loads(description.read_text())
    data = f"{fields['data_name']}.json"
    zipped = database / "data" / "data" / f"{data}.zip"
    if not zipped.exists():
        raise NoAnswerError("unchecked", f"the checkout has no {zipped.name}")
    with zipfile.ZipFile(zipped) as archive:
        archive.extract(data, folder)
    program = database / "models" / "stan" / f"{fields['model_name']}.stan"
    return Posterior(description.stem, program, folder / data, fields["reference_posterior_name"])


def run(
    binary: Path, command: str, posterior: Posterior, flags: list[str], patience: float = 600
) -> tuple[Any, float]:
    """The JSON that a command prints, and the seconds that its process took."""
    words = [binary, command, posterior.program, "--data", posterior.data, "--json", *flags]
    start = time.perf_counter()
    try:
        done = subprocess.run(
            list(map(str, words)),
            check=False,
            capture_output=True,
            text=True,
            timeout=patience,
        )
    except subprocess.TimeoutExpired as error:
        raise NoAnswerError("unfinished", f"stopped after {patience} s") from error
    seconds = time.perf_counter() - start
    if done.returncode not in (0, UNTRUSTED):
        outcome = "refused" if done.returncode == REFUSED else "WRONG"
        raise NoAnswerError(outcome, done.stderr.strip().partition("\n")[0])
    return json.loads(done.stdout), seconds
