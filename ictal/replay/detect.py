"""The detector over one whole recording, in one call."""

import os
import sys
from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ictal.channels.options import SourceOptions
from ictal.detector.detector import Detector
from ictal.detector.options import DetectorOptions, MontageChoice, Sensitivity
from ictal.errors import InputError
from ictal.events import Event
from ictal.io.contents import Contents, Segment, Signal
from ictal.io.finding import open_recording
from ictal.io.recording import Recording, named_errors
from ictal.model.file import load_model
from ictal.model.recipe import Model
from ictal.progress import Progress, progress_bars
from ictal.replay.player import play
from ictal.signals import Chunk, Floats, unmasked
from ictal.stream.pipeline import Item, run

if TYPE_CHECKING:
    import pandas as pd
    from mne.io import BaseRaw

    from ictal.replay.analysis import Analysis

AnySource: TypeAlias = "str | os.PathLike[str] | BaseRaw | ArrayLike"
AnyModel: TypeAlias = Model | str | os.PathLike[str] | None


def analyze(
    source: AnySource,
    model: AnyModel = None,
    *,
    sampling_rate: float | None = None,
    channels: Sequence[str] | None = None,
    sensitivity: Sensitivity = "normal",
    threshold: float | None = None,
    montage: MontageChoice = "auto",
    unit: str | None = None,
    eeg: Sequence[str] = (),
    ecg: Sequence[str] = (),
    stream: str | None = None,
) -> "Analysis":
    """Find the seizures in a recording.

    Parameters
    ----------
    source : path, mne.io.Raw or array
        A recording in any format that ictal reads, a Raw, or `(channels, samples)` in microvolts. A Raw is left
        unchanged, and its bad channels are not watched.
    model : Model, str or path, optional
        A model, a shipped one's name, or a model file. The default is `scalp`, and `bonn` for a Bonn file.
    sampling_rate : float, optional
        In Hz. An array needs it, as does a file that states none.
    channels : list of str, optional
        The label of each row of an array. Without labels, every row is watched as EEG, as it comes.
    sensitivity : "low", "normal" or "high"
        Higher catches more seizures, and raises more false alarms.
    threshold : float, optional
        The score that raises an alarm, in place of the model's own.
    montage : "auto" or "as-recorded"
        Whether referential 10-20 channels become bipolar chains.
    unit : str, optional
        The unit of the EEG, such as "V", in place of the source's own.
    eeg, ecg : list of str, optional
        Those channels, in place of the ones that ictal would choose.
    stream : str, optional
        Which stream of an XDF file.

    Returns
    -------
    Analysis
        The seizures and scores as tables, the events, annotations for MNE, and a plot.

    Raises
    ------
    InputError
        If the recording or the model cannot be used. The message gives the cause and the remedy.

    Examples
    --------
    >>> from ictal.replay.simulator import Simulation
    >>> simulation = Simulation(seizures=((48, 93),))
    >>> result = ictal.analyze(simulation.samples(), sampling_rate=256, channels=simulation.labels)
    >>> [round(onset, -1) for onset in result.seizures.onset]
    [50.0]
    """
    from ictal.replay.analysis import AnalysisSink

    detection = DetectorOptions(sensitivity=sensitivity, threshold=threshold, montage=montage)
    recording = open_source(source, SourceOptions(sampling_rate, unit, eeg, ecg, stream), channels)
    chosen, sink = model_for(recording, model), AnalysisSink()
    with progress_bars(log=False) as progress:
        items = _with_progress(recording, progress)
        events = run(items, chosen, [sink], name=recording.layout.source, detection=detection)
    return sink.analysis(events, chosen)


def detect(recording: AnySource, model: AnyModel = None, *, rate: float | None = None, **options: Any) -> list[Event]:
    """The events that `ictal replay` prints for a recording.

    Parameters
    ----------
    recording : path, mne.io.Raw or array
    model : Model, str or path, optional
    rate : float, optional
        The sampling rate in Hz, for a source that states none.
    **options
        Those of `analyze`.

    Returns
    -------
    list of Event
        In order of time, with the summary last.

    Examples
    --------
    >>> from ictal.replay.simulator import Simulation
    >>> events = ictal.detect(Simulation(ecg=False).samples(), rate=256)
    >>> events[-1].event, events[-1].seizures
    ('summary', 1)
    """
    return analyze(recording, model, **{"sampling_rate": rate, **options}).events


def model_inputs(
    source: AnySource,
    model: AnyModel = None,
    *,
    sampling_rate: float | None = None,
    channels: Sequence[str] | None = None,
    sensitivity: Sensitivity = "normal",
    threshold: float | None = None,
    montage: MontageChoice = "auto",
    **options: Any,
) -> "pd.DataFrame":
    """What a model's classifier is given for a recording, which is also what its exported code takes.

    Parameters
    ----------
    source, model, sampling_rate, channels, sensitivity, threshold, montage, **options
        As for `analyze`. The threshold matters too, since the baseline learns nothing during an alarm.

    Returns
    -------
    pandas.DataFrame
        A column for each input, in the classifier's order, and a row for each `time` from the first verdict on and
        each `derivation`. The row of a derivation that could not be judged is NaN.

    Examples
    --------
    >>> from ictal.replay.simulator import Simulation
    >>> inputs = ictal.model_inputs(Simulation(channels=2, ecg=False).samples(), "bonn", sampling_rate=256)
    >>> list(inputs.index.names), list(inputs.columns[:2])
    (['time', 'derivation'], ['frequency1', 'frequency2'])
    """
    import pandas as pd

    recording = open_source(source, SourceOptions(sampling_rate, **options), channels)
    chosen, layout = model_for(recording, model), recording.layout
    detector = Detector(
        chosen,
        layout.sampling_rate,
        layout.channels,
        source=layout.source,
        sensitivity=sensitivity,
        threshold=threshold,
        montage=montage,
    )
    names = chosen.whole_classifier.inputs
    times: list[float] = []
    rows: list[Floats] = [np.empty((0, len(names)), np.float32)]
    with progress_bars(log=False) as progress:
        for item in _with_progress(recording, progress):
            if isinstance(item, Chunk):
                detector.push(item.samples, item.start)
                inputs = detector.inputs
                times += inputs
                rows += inputs.values()
    index = pd.MultiIndex.from_product([times, detector.derivations], names=["time", "derivation"])
    return pd.DataFrame(np.concatenate(rows, dtype=np.float64), index, names, copy=False)


def open_source(source: AnySource, options: SourceOptions, labels: Sequence[str] | None = None) -> Recording:
    """A path, an MNE Raw or an array, whose rows have these `labels`."""
    if not (isinstance(source, str | os.PathLike) or _is_raw(source)):
        with named_errors("array"):
            return Recording("array", _array_contents(source, options.rate, labels), options)
    if labels is not None:
        raise InputError("channels= labels the rows of an array; to choose among a recording's own, give eeg=")
    if isinstance(source, str | os.PathLike):
        return open_recording(os.fspath(source), options)

    from ictal.io.formats.mne import contents_of

    raw: Any = source
    name = str(next(filter(None, raw.filenames), "raw"))
    with named_errors(name):
        return Recording(name, contents_of(raw), options)


def model_for(recording: Recording, model: AnyModel) -> Model:
    if model is None:
        return _shipped("bonn" if recording.contents.bonn else "scalp")
    return model if isinstance(model, Model) else load_model(model)


@cache
def _shipped(name: str) -> Model:
    """Parsing its trees takes longer than judging a short recording does."""
    return load_model(name)


def _is_raw(source: object) -> bool:
    """Whoever has a Raw has imported MNE, and nobody else should wait for it."""
    return "mne" in sys.modules and isinstance(source, sys.modules["mne"].io.BaseRaw)


def _array_contents(source: Any, rate: float | None, labels: Sequence[str] | None) -> Contents:
    samples = np.atleast_2d(source)
    if samples.ndim != 2 or samples.dtype.kind not in "fiu":
        found = f"{type(source).__name__} of shape {samples.shape}"
        raise InputError(f"give a path, an MNE Raw or numbers of shape (channels, samples), not {found}")
    if rate is None:
        raise InputError("it states no sampling rate; give sampling_rate= in Hz")
    if len(samples) > samples.shape[1] > 0:
        raise InputError(f"its shape is {samples.shape}, but samples go along the last axis; transpose it")
    labels = [""] * len(samples) if labels is None else [labels] if isinstance(labels, str) else list(labels)
    if len(labels) != len(samples):
        raise InputError(f"it has {len(samples)} rows and channels= has {len(labels)} labels; give one for each row")
    return Contents(
        signals=[Signal(str(label), "uV") for label in labels],
        frame_rate=rate,
        segments=[Segment(0.0, 0, samples.shape[1])],
        read=lambda first, stop: unmasked(samples[:, first:stop]),
    )


def _with_progress(recording: Recording, progress: Progress) -> Iterator[Item]:
    for item in play(recording):
        if isinstance(item, Chunk):
            progress("Detecting", int(item.start), int(recording.duration))
        yield item
