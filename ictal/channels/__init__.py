"""What a source's channels are: their roles, their units and their montage."""
