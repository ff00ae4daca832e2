"""Empirical mode decomposition, and the ten features of its IMFs."""
