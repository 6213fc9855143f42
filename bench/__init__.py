"""tsgen-bench: train, score and compare time series generators."""

from pathlib import Path

# In a checkout, datasets/, models/, metrics/ and reports/ stand beside this package, not inside it.
if not (Path(__file__).parent / "models").is_dir():
    __path__.append(str(Path(__file__).parent.parent))
