"""The networks and classifiers that the metrics train."""
