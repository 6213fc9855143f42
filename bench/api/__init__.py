"""The Python API, reached as `bench.run`, `bench.score` and so on. The command line is a layer over it."""
