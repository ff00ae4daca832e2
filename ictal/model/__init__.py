"""Trees, the model file, export and the shipped models."""
