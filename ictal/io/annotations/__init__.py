"""Which seizures are marked in a recording, in a table beside it or in the file itself."""
