"""Samples out."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bench
from bench.api import generators


def test_writes_exactly_n_new_windows_in_original_units_from_the_stored_model(cli, monkeypatch):
    monkeypatch.setattr(generators, "VALUES_PER_BATCH", 400 * 24 * 3)
    assert cli("sample", "gaussian", "series.csv", "-n", 1001, "-o", "out.csv")[0] == 0
    (model,) = Path("results").rglob("model.npz")
    fitted = model.stat().st_mtime_ns
    windows = np.load(bench.sample("gaussian", "series.csv", 1001, "out.npy"))
    assert model.stat().st_mtime_ns == fitted
    assert len(np.unique(windows, axis=0)) == len(windows) == 1001
    real, table = pd.read_csv("series.csv"), pd.read_csv("out.csv")
    np.testing.assert_allclose(table[real.columns].to_numpy().reshape(windows.shape), windows, rtol=1e-5)
    np.testing.assert_allclose(windows.mean((0, 1)), real.mean(), rtol=0.02)
    np.testing.assert_allclose(windows.std((0, 1)), real.std(), rtol=0.1)


def test_a_plain_model_is_fitted_for_the_occasion():
    bench.sample(
        "noise.py:Noise", "series.csv", 5, "out.parquet", length=8, settings={"Noise": {"spread": 0}}
    )
    assert pd.read_parquet("out.parquet").groupby("step").load.nunique().tolist() == [1] * 8


@pytest.mark.parametrize(
    ("target", "cause"), [("./series.csv", "input"), ("link.csv", "input"), ("x.doc", ".npy")]
)
def test_a_bad_target_is_refused_before_training(cli, target, cause):
    Path("link.csv").symlink_to("series.csv")
    before = Path("series.csv").read_bytes()
    status, _, errors = cli("sample", "flow", "series.csv", "-n", 5, "-o", target)
    assert status == 2
    assert cause in errors
    assert Path("series.csv").read_bytes() == before
    assert not Path("results").exists()


def test_loading_runs_no_pickle():
    np.savez("model.npz", __header__=np.array([print], dtype=object))
    with pytest.raises(ValueError, match="not a saved generator"):
        bench.load("model.npz")
