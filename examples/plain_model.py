"""A model in any framework needs only `fit` and `sample`.

python -m bench run --models flow,examples/plain_model.py:Mixture --profile quick
"""

from sklearn.mixture import GaussianMixture


class Mixture:
    """A mixture of Gaussians over whole windows. `--set Mixture.components=8` reaches the constructor."""

    def __init__(self, components=4):
        self.mixture = GaussianMixture(components, max_iter=200)

    def fit(self, windows):
        """`windows` is float32 (count, length, features), scaled to [0, 1]."""
        self.shape = windows.shape[1:]
        self.mixture.fit(windows.reshape(len(windows), -1).astype(float))

    def sample(self, n):
        return self.mixture.sample(n)[0].reshape(n, *self.shape)
