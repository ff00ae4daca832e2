"""The input sets. Each module here lists those that it defines in `SETS`, and nothing else has to know of it."""
