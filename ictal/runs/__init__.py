"""A run's folder: journal, clips and marks."""
