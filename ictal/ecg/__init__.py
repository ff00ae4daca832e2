"""The heart: beats and pauses on the raw lead, and cleaning with SIIO-ICA and beat templates."""
