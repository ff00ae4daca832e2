"""Recordings: reading, annotations, pacing, simulation."""
