"""Files: one module for each format, finding recordings, annotations and time stamps."""
