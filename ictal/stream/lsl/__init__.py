"""Lab Streaming Layer: amplifiers in, alarms out. `intake` does no I/O and needs no liblsl."""
