"""xarray, ArviZ and cmdstanpy read what we write."""

import arviz
import cmdstanpy
import numpy as np
import pandas
import xarray

PROGRAM = """
parameters { real<lower=0> sigma; matrix[2, 3] m; }
model { sigma ~ lognormal(0, 0.5); for (i in 1 : 2) m[i] ~ normal([1, 2, 3] + 10 * i, 1); }
generated quantities { int k = poisson_rng(sigma); }
"""


def sample(langevin, tmp_path):
    (tmp_path / "m.stan").write_text(PROGRAM)
    run = langevin("sample m.stan --seed 1 --chains 12 --output run.zarr --json")
    return run, xarray.open_datatree(tmp_path / "run.zarr", engine="zarr")


def test_arviz_agrees_with_our_summary(langevin, tmp_path):
    run, tree = sample(langevin, tmp_path)
    posterior = tree["posterior"].to_dataset()
    assert posterior["m"].dims == ("chain", "draw", "m_dim_0", "m_dim_1")
    assert posterior["m"].shape == (12, run["draws"], 2, 3)
    assert np.isfinite(tree["sample_stats"]["lp"]).all()
    assert (tree.attrs["langevin_format"], tree.attrs["seed"]) == (1, 1)
    theirs = arviz.summary(posterior, round_to="none")
    for ours in run["variables"]:
        row = theirs.loc[ours["name"].replace(",", ", ")]
        for key in ["mean", "sd", "mcse_mean", "ess_bulk", "ess_tail", "rhat"]:
            assert np.isclose(ours[key], row[key.replace("rhat", "r_hat")], rtol=1e-6), (ours, key)


def test_cmdstanpy_and_pandas_read_the_exports(langevin, tmp_path):
    _, tree = sample(langevin, tmp_path)
    stored = tree["posterior"]["m"].to_numpy()
    langevin("export run.zarr --format stan-csv --output stan")
    read = getattr(cmdstanpy, "from_output_files", cmdstanpy.from_csv)
    fit = read(str(tmp_path / "stan"))
    assert fit.chains == 12
    assert np.allclose(fit.stan_variable("m"), stored.reshape(-1, 2, 3), rtol=1e-14)
    assert np.allclose(fit.method_variables()["lp__"].T, tree["sample_stats"]["lp"], rtol=1e-14)

    langevin("export run.zarr --output all.csv")
    table = pandas.read_csv(tmp_path / "all.csv").sort_values(["chain", "draw"])
    assert np.allclose(table["m[2,1]"], stored[:, :, 1, 0].ravel(), rtol=1e-14)


def test_a_population_opens(langevin, tmp_path):
    run = langevin("anneal MODELS/modes.stan --seed 1 --output run.zarr --json")
    tree = xarray.open_datatree(tmp_path / "run.zarr", engine="zarr")
    assert np.isclose(tree["posterior"]["is_upper"].mean(), run["variables"][2]["mean"])
    langevin("export run.zarr --format stan-csv --output stan")
    read = getattr(cmdstanpy, "from_output_files", cmdstanpy.from_csv)
    assert read(str(tmp_path / "stan")).stan_variable("x").shape == (run["chains"], 2)
