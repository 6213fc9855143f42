"""What every generator promises."""

import numpy as np
import pytest
import torch

import bench
from bench.models import Shape
from bench.models.base import PROFILES, Supervision
from bench.models.registry import GENERATORS, MODELS
from bench.models.training import trainer

STORABLE = [name for name in GENERATORS if name not in ("real", "copy")]


def brief(name, *, steps=3, seed=0, device="cpu", **settings):
    budget = {"steps": steps, "batch_size": 8} if GENERATORS[name].role != "control" else {}
    return bench.generator(name, profile="quick", seed=seed, device=device, **budget, **settings)


def uniform(count, length, features):
    return np.random.default_rng(0).random((count, length, features), np.float32)


@pytest.mark.parametrize("shape", [(40, 5, 1), (40, 23, 3), (40, 24, 50), (20, 100, 2), (3, 256, 2)], ids=str)
@pytest.mark.parametrize("name", GENERATORS)
def test_gives_exactly_n_finite_windows_and_leaves_its_input_alone(name, shape):
    windows = uniform(*shape)
    windows[..., 1:2] = 0
    given = windows.copy()
    samples = brief(name).fit(given).sample(7)
    assert samples.shape == (7, *shape[1:])
    assert samples.dtype == np.float32
    assert np.isfinite(samples).all()
    np.testing.assert_array_equal(given, windows)


@pytest.mark.parametrize("name", GENERATORS)
def test_survives_data_that_never_vary(name):
    assert np.isfinite(brief(name).fit(np.zeros((12, 6, 2), np.float32)).sample(1)).all()


@pytest.mark.parametrize("name", GENERATORS)
def test_the_seed_alone_decides_the_samples(name):
    windows = uniform(30, 8, 2)
    first = brief(name).fit(windows)
    torch.rand(3)
    samples = first.sample(5)
    np.testing.assert_array_equal(brief(name).fit(windows).sample(5), samples)
    assert not np.array_equal(brief(name, seed=1).fit(windows).sample(5), samples)
    assert not np.array_equal(first.sample(5), samples)


@pytest.mark.parametrize("name", STORABLE)
def test_samples_the_same_after_saving_and_loading(name, tmp_path):
    generator = brief(name).fit(uniform(30, 8, 2))
    bench.save(generator, tmp_path / "model.npz")
    loaded = bench.load(tmp_path / "model.npz", device="cpu")
    np.testing.assert_array_equal(loaded.sample(5), generator.sample(5))


class Interrupted(Exception):
    pass


@pytest.mark.parametrize("name", MODELS)
def test_resumes_from_a_checkpoint_to_the_same_samples(name, tmp_path, monkeypatch):
    monkeypatch.setattr(trainer, "CHECK_SECONDS", 0)
    windows, seen = uniform(30, 8, 2), []

    def attempt(stop_at):
        def watch(fraction):
            seen.append(fraction)
            if fraction >= stop_at:
                raise Interrupted

        generator = brief(name, steps=12)
        generator.supervision = Supervision(tmp_path / "checkpoint.pt", 0, watch)
        return generator.fit(windows)

    for stop_at in (0.25, 0.75):
        with pytest.raises(Interrupted):
            attempt(stop_at)
    resumed = attempt(2)
    assert seen.count(0) == 1
    assert resumed.resumed_seconds > 0
    np.testing.assert_array_equal(resumed.sample(5), brief(name, steps=12).fit(windows).sample(5))


@pytest.mark.parametrize("name", [*MODELS, "gaussian"])
def test_learns_a_known_distribution(name):
    # Two features that mirror each other around different means, on a level that is skewed across windows.
    rng = np.random.default_rng(0)
    level = rng.beta(2, 5, (2000, 1)) + 0.02 * rng.standard_normal((2000, 6))
    windows = np.stack([0.1 + 0.8 * level, 0.9 - 0.8 * level], axis=-1).clip(0, 1).astype(np.float32)
    samples = bench.generator(name, profile="quick", device="cpu").fit(windows).sample(2000)
    np.testing.assert_allclose(samples.mean((0, 1)), windows.mean((0, 1)), atol=0.06)
    np.testing.assert_allclose(samples.std((0, 1)), windows.std((0, 1)), rtol=0.4)
    assert np.corrcoef(samples[..., 0].ravel(), samples[..., 1].ravel())[0, 1] < -0.8
    assert np.corrcoef(samples[:, 2, 0], samples[:, 3, 0])[0, 1] > 0.7


@pytest.mark.parametrize("profile", PROFILES)
@pytest.mark.parametrize("name", MODELS)
def test_has_a_recipe_for_any_shape(name, profile):
    generator = bench.generator(name, profile=profile, device="cpu")
    for shape in [Shape(10, 2, 1), Shape(17_397, 24, 7), Shape(1_000_000, 512, 100)]:
        config = generator.resolve(shape)
        assert type(config)(**config.model_dump(mode="json")) == config


@pytest.mark.parametrize("name", MODELS)
def test_trains_in_mixed_precision(name):
    assert np.isfinite(brief(name, precision="bfloat16").fit(uniform(30, 8, 2)).sample(3)).all()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("name", MODELS)
def test_trains_on_a_gpu_and_samples_on_a_cpu(name, compiled, tmp_path):
    generator = brief(name, steps=6, device="cuda", compile=compiled).fit(uniform(30, 24, 3))
    assert np.isfinite(generator.sample(5)).all()
    bench.save(generator, tmp_path / "model.npz")
    assert np.isfinite(bench.load(tmp_path / "model.npz", device="cpu").sample(5)).all()
