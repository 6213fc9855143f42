"""Real windows and samples in, numbers out."""
