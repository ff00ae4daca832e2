"""A source, the detector and the sinks, put together: what `ictal.watch` and the commands share."""
