"""Nothing finished is lost, and nothing damaged or stale is read as a result."""

import json
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bench
from bench.store import Store

STORES = Path(__file__).parent / "stores"


def reported(out="results"):
    return pd.read_csv(f"{out}/report/results.csv")


def scores(results):
    return results[results.metric == "correlation"].value.tolist()


@pytest.mark.parametrize("store", sorted(path.name for path in STORES.glob("format-*")))
def test_a_store_of_every_released_format_opens_whole(store):
    shutil.copytree(STORES / store, "results")
    assert bench.report().is_file()
    expected = pd.read_csv("results/expected.csv")
    pd.testing.assert_frame_equal(reported()[expected.columns], expected)
    opened = Store.at("results")
    for listing in opened.listings():
        assert opened.cell(listing.cell).samples() is not None
    assert [bench.load(path).sample(2).shape for path in Path("results").rglob("model.npz")] == [(2, 6, 2)]


def test_a_newer_format_is_refused():
    shutil.copytree(STORES / "format-1", "results")
    listing = next(Path("results/listings").iterdir())
    listing.write_text(json.dumps(json.loads(listing.read_text()) | {"format": 99}))
    with pytest.raises(ValueError, match="newer"):
        bench.report()


def test_damaged_files_are_computed_again_and_results_explain_themselves(run):
    first = run("gaussian,noise.py:Noise")
    folders = {
        listing.model: Path("results/cells", listing.cell) for listing in Store.at("results").listings()
    }
    assert {"config", "data", "seed", "version"} <= json.loads(
        (folders["Noise"] / "cell.json").read_text()
    ).keys()
    assert {"versions", "device", "threads"} <= json.loads((folders["Noise"] / "fit.json").read_text()).keys()
    whole = {name: (folder / "samples.npy").read_bytes() for name, folder in folders.items()}

    for path in [folders["gaussian"] / "samples.npy", folders["gaussian"] / "model.npz"]:
        path.write_bytes(path.read_bytes()[:200])
    for path in [*folders["Noise"].glob("scores/*"), *Path("results").glob("listings/*")]:
        path.write_bytes(path.read_bytes()[:40])
    (folders["Noise"] / "samples.npy").write_bytes(whole["Noise"][:-8] + bytes(8))
    Path("results/report/index.html").write_text("")

    assert scores(run("gaussian,noise.py:Noise")) == scores(first)
    assert {name: (folder / "samples.npy").read_bytes() for name, folder in folders.items()} == whole
    assert "Noise" in Path("results/report/index.html").read_text()


def test_a_disk_without_room_is_reported_and_leaves_no_result(run):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (150_000, 150_000))

    options = "--datasets sines --profile quick --metrics correlation --no-figures --device cpu"
    bench.run("gaussian", "sines", profile="quick", metrics="correlation", figures=False, out="roomy", jobs=1)
    shutil.copytree("roomy/previews", "results/previews")
    command = [sys.executable, "-m", "bench", "run", "--models", "gaussian", *options.split()]
    full = subprocess.run(command, preexec_fn=limit_file_size, capture_output=True, text=True)
    assert full.returncode == 1
    assert "OSError" in full.stderr
    assert not [*Path("results").rglob("samples.npy"), *Path("results").rglob("*.partial")]
    assert not (reported().status == "ok").any()
    run("gaussian", "sines")
    assert scores(reported()) == scores(reported("roomy"))


def test_stores_merge_by_copying_and_the_latest_request_fills_each_place(run):
    run("noise.py:Noise", seeds=2)
    run("gaussian", seed=2, out="other")
    shutil.copytree("other", "results", dirs_exist_ok=True)
    bench.report()
    assert set(reported().query("model == 'gaussian'").seed) == {0, 1, 2}

    changed = run("noise.py:Noise", settings={"Noise": {"spread": 2}}).query("model == 'Noise'")
    np.testing.assert_allclose(scores(reported().query("model == 'Noise'")), scores(changed))

    pd.read_csv("series.csv").iloc[1:].to_csv("series.csv", index=False)
    run("gaussian")
    assert set(reported().model) == {"real", "copy", "gaussian"}
    assert set(reported().seed) == {0}
