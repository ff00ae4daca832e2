"""The pipeline from a source to its sinks, the terminal, LSL and notifications."""
