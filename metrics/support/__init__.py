"""What several metrics share: checks, seeds, the cache, distances and splits."""
