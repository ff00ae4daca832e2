"""Lab Streaming Layer: amplifiers in, alarms out. `clock`, `description` and `intake` do no I/O and need no liblsl."""
