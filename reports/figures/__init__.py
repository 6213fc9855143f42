"""Figures. Only `canvas`, `samples` and `scores` import matplotlib."""
