"""The heart: beats and pauses on the raw lead, and cleaning with SIIO-ICA and beat templates.

Watching goes from `peaks` through `shapes`, `floor` and `beats` to `watcher`, and `rates` sums up its beats. It needs
only NumPy. Cleaning begins in `denoise`, which passes `frames` through `ica` and then `lead`, with its `templates`,
`sinus` and `gate`; `sidecar` runs it on a thread. The two share nothing, so that cleaning can supply no beat.
"""
