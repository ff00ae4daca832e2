"""Recordings through the detector: one or many, at full speed or paced, real or simulated."""
