"""Figures. `palette`, `plan` and `projection` do without matplotlib."""
