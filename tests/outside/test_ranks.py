"""Two ranks under Open MPI."""

import json
import os
import signal
import subprocess
import time

import arviz
import numpy as np
import xarray
from conftest import BINARY

MPIRUN = ["mpirun", "-n", "2", "--oversubscribe", "--mca", "oob_tcp_if_include", "127.0.0.0/8"]
MPIRUN += ["--allow-run-as-root"] if os.geteuid() == 0 else []


def shards(path):
    trees = [xarray.open_datatree(path / f"shard-000{rank}", engine="zarr") for rank in (0, 1)]
    return xarray.concat([tree["posterior"]["x"] for tree in trees], "chain").load()


def test_shards_are_one_run(langevin, tmp_path):
    langevin("sample banana --seed 1 --chains 65 --draws 500 --output run", launcher=MPIRUN)
    x = shards(tmp_path / "run")
    assert list(x["chain"]) == list(range(65))
    assert len({chain.tobytes() for chain in x.to_numpy()}) == 65
    joint = langevin("summary run --json")
    assert (joint["chains"], joint["draws"]) == (65, 500)
    second = joint["variables"][1]
    assert abs(second["sd"] ** 2 - 1.125) < 0.06
    assert np.isclose(second["mean"], x[:, :, 1].mean())
    assert np.isclose(second["rhat"], arviz.rhat(x[:, :, 1].to_numpy()))
    langevin("report run --output r.html")
    langevin("export run --format stan-csv --output stan")
    assert len(list((tmp_path / "stan").glob("*.csv"))) == 65


def test_estimates_are_joined(langevin):
    langevin("anneal MODELS/modes.stan --seed 1 --chains 8000 --output run", launcher=MPIRUN)
    joint = langevin("summary run --json")
    assert joint["chains"] == 8000
    assert abs(joint["log_evidence"]) < 4 * joint["log_evidence_se"] < 0.05


def test_shards_in_different_modes_are_flagged(langevin, tmp_path, monkeypatch):
    monkeypatch.setenv("SLURM_STEP_NUM_TASKS", "2")
    for rank, start in enumerate([-10, 10]):
        monkeypatch.setenv("SLURM_PROCID", str(rank))
        (tmp_path / "init.json").write_text(json.dumps({"x": [start, 0]}))
        langevin("sample mixture:separation=20 --init init.json --seed 1 --memory 1 --output run")
        problems = langevin("summary run --json", status=3)["problems"]
        assert ["only 1 of 2 shards", "the shards disagree"][rank] in problems[0]


def test_a_killed_rank_resumes(langevin, tmp_path):
    line = "sample banana --seed 1 --draws 1500 --thin 1000 --checkpoint-seconds 0.05 --output"
    job = subprocess.Popen([*MPIRUN, BINARY, *line.split(), "run"], cwd=tmp_path)
    while not (tmp_path / "run/shard-0001/langevin/checkpoint").exists():
        assert job.poll() is None
        time.sleep(0.01)
    ranks = subprocess.check_output(["pgrep", "-P", str(job.pid)]).split()
    os.kill(int(ranks[-1]), signal.SIGKILL)
    assert job.wait() != 0
    assert "has not finished" in langevin("summary run --json", status=3)["problems"][0]
    langevin("resume run", launcher=MPIRUN)
    langevin(f"{line} whole", launcher=MPIRUN)
    assert shards(tmp_path / "run").equals(shards(tmp_path / "whole"))
    assert langevin("summary run --json")["draws"] == 1500
