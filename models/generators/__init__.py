"""One file or folder per generator, each named in `registry.py`."""
