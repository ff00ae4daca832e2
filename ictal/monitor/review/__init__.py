"""`ictal review`: one queue of all that has to be checked in some runs, and the page that goes through it."""
