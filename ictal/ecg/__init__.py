"""SIIO, ICA and the ECG sidecar."""
