"""Scoring a detector against marked seizures."""
