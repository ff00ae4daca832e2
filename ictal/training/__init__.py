"""Evolving classifiers, and measuring them."""
