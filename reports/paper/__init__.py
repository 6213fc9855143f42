"""The tables and figures of the STDiffusion paper, and its published numbers beside measured ones."""
