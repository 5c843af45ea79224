"""Tests of the built command beside other programs. `tests/run.sh` installs those and runs these."""

import json
import os
import subprocess
from pathlib import Path

import pytest

BINARY = str(Path(os.environ.get("LANGEVIN", "target/debug/langevin")).resolve())
MODELS = Path(__file__).parents[2] / "examples" / "models"


@pytest.fixture
def langevin(tmp_path):
    """Runs a command line in a new folder, checks its status, and gives any JSON."""

    def run(line, status=0, launcher=()):
        words = [word.replace("MODELS", str(MODELS)) for word in line.split()]
        done = subprocess.run(
            [*launcher, BINARY, *words],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=600,
            check=False,
        )
        assert done.returncode == status, done.stderr
        return json.loads(done.stdout) if "--json" in words and not launcher else done

    return run
