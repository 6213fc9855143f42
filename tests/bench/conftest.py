import signal
import subprocess
import sys
import textwrap
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bench

NOISE = """
    import numpy as np

    class Noise:
        def __init__(self, spread=0.1):
            self.spread = spread

        def fit(self, windows):
            self.mean = windows.mean(0)

        def sample(self, n):
            return self.mean + self.spread * np.random.randn(n, *self.mean.shape)
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """A user's folder, holding series.csv and a model in noise.py."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    rng = np.random.default_rng(0)
    wave = np.sin(np.arange(300) / 5)
    columns = {"load": 500 + 80 * wave, "price": 20 - 3 * wave, "heat": 7 + np.cos(np.arange(300) / 9)}
    (pd.DataFrame(columns) + 0.2 * rng.standard_normal((300, 3))).to_csv("series.csv", index=False)
    Path("noise.py").write_text(textwrap.dedent(NOISE))
    return tmp_path


@pytest.fixture
def write():
    return lambda name, code: Path(name).write_text(textwrap.dedent(code))


@pytest.fixture
def run():
    """`bench.run` on series.csv, with the cheapest of everything."""

    def run(models, datasets="series.csv", **options):
        cheap = {"metrics": "correlation", "profile": "quick", "device": "cpu", "jobs": 1, "figures": False}
        return bench.run(models, datasets, **(cheap | options))

    return run


@pytest.fixture
def cli(monkeypatch, capfd):
    """Runs a command line in this process, and returns (status, output, errors)."""
    from bench.cli import main

    def cli(*arguments):
        monkeypatch.setattr(sys, "argv", ["bench", *map(str, arguments)])
        with pytest.raises(SystemExit) as exited:
            main()
        return exited.value.code, *capfd.readouterr()

    return cli


@pytest.fixture
def start():
    """Starts a command line as a process group of its own, as a shell would."""
    started = []

    def start(*arguments):
        with Path(f"output-{len(started)}.txt").open("w") as output:
            command = [sys.executable, "-m", "bench", *map(str, arguments)]
            # Tests that run as a background job would pass on its ignoring of Ctrl-C.
            heed_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
            started.append(
                subprocess.Popen(
                    command, stdout=output, stderr=output, start_new_session=True, preexec_fn=heed_ctrl_c
                )
            )
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture
def wait_for():
    def wait_for(condition, seconds=180):
        deadline = time.monotonic() + seconds
        while not (met := condition()):
            assert time.monotonic() < deadline, "the awaited event never came"
            time.sleep(0.02)
        return met

    return wait_for


@pytest.fixture
def slow_model(write):
    """slow.py:Slow, a neural model that takes a few seconds, checkpoints often and logs what it does."""
    write(
        "slow.py",
        """
        import os
        import time

        import torch

        from bench.models import NeuralGenerator

        def note(event):
            job = "_".join(os.environ.get(f"SLURM_ARRAY_{part}_ID", "") for part in ("JOB", "TASK"))
            with open("events.txt", "a") as file:
                print(event, job, file=file)

        class Slow(NeuralGenerator):
            def build(self, length, features):
                self.supervision.checkpoint_seconds = 0.2
                return torch.nn.Linear(features, features)

            def update(self, batches, step, progress):
                note(f"step-{step}")
                time.sleep(0.03)
                return super().update(batches, step, progress)

            def loss(self, batch):
                return (self.network(batch + torch.randn_like(batch)) - batch).square().mean()

            def generate(self, n):
                note("sampling")
                time.sleep(0.3)
                return self.network(torch.rand(n, self.shape.length, self.shape.features))
        """,
    )
    Path("events.txt").touch()
    return "slow.py:Slow"
