"""Layers that several networks share. Sequences are (batch, length, channels) throughout."""
