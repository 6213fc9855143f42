"""Where jobs run: in local worker processes, or on a Slurm cluster."""
