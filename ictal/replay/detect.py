"""The whole detector over a recording, in one call."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ictal.channels.options import SourceOptions
from ictal.detector.options import DetectorOptions, Sensitivity
from ictal.events import Event
from ictal.io.finding import open_recording
from ictal.io.recording import Recording, blaming
from ictal.model.file import load_model
from ictal.model.recipe import Model
from ictal.replay.player import play
from ictal.stream.pipeline import run

if TYPE_CHECKING:
    from mne.io import BaseRaw


def detect(
    recording: "str | os.PathLike[str] | BaseRaw",
    model: Model | str | os.PathLike[str] | None = None,
    *,
    sensitivity: Sensitivity = "normal",
    rate: float | None = None,
    unit: str | None = None,
    eeg: Sequence[str] = (),
    ecg: Sequence[str] = (),
    stream: str | None = None,
) -> list[Event]:
    """The events that `ictal replay` gives for a file or an MNE `Raw`, the summary last.

    `model` is a model, a shipped one's name or a path: by default `scalp`, and `bonn` for a Bonn file. The other
    arguments are the command's options of the same names. A `Raw` is left unchanged, and its bad channels are not
    watched. Raises `InputError` for a recording or a model that cannot be used.
    """
    options = SourceOptions(rate, unit, eeg, ecg, stream)
    if isinstance(recording, str | os.PathLike):
        opened = open_recording(os.fspath(recording), options)
    else:
        opened = _from_raw(recording, options)
    if not isinstance(model, Model):
        model = load_model(default_model(opened) if model is None else model)
    return run(play(opened), model, name=opened.layout.source, detection=DetectorOptions(sensitivity=sensitivity))


def default_model(recording: Recording) -> str:
    return "bonn" if recording.contents.bonn else "scalp"


def _from_raw(raw: "BaseRaw", options: SourceOptions) -> Recording:
    from mne.io import BaseRaw

    from ictal.io.formats.mne import contents_of

    if not isinstance(raw, BaseRaw):
        raise TypeError(f"detect takes a path or an MNE Raw, not {type(raw).__name__}; arrays go to ictal.Detector")
    name = str(next(filter(None, raw.filenames), "raw"))
    with blaming(name):
        return Recording(name, contents_of(raw), options)
