"""Training on continuous, annotated recordings."""
