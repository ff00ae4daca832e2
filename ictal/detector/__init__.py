"""Samples to events. Nothing here does I/O or reads a clock."""
