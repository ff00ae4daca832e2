"""The detector, and the live sources and sinks around it."""
