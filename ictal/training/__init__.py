"""Evolving classifiers."""
