"""Judges a run against earlier ones. Nothing here does I/O or reads the clock."""
