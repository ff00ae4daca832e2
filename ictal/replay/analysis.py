"""What `analyze` returns."""

import math
from array import array
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ictal.channels.montage import unique
from ictal.events import Event, Note, Summary, Verdict
from ictal.model.recipe import Model
from ictal.replay.exports import annotations
from ictal.runs.alarms import Alarms
from ictal.runs.findings import findings
from ictal.signals import Beats, Layout
from ictal.sink import Sink
from ictal.stream.terminal import describe

if TYPE_CHECKING:
    import mne
    import pandas as pd
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Analysis:
    """What the detector found in one recording. Times are seconds from its first sample, gaps included.

    Attributes
    ----------
    seizures : pandas.DataFrame
        A row for each: its estimated `onset`, `offset` and `duration`, and the `channels` and `score` that raised
        its alarm.
    scores : pandas.DataFrame
        By `time`, about once a second: the `score`, then that of each derivation, with NaN while it is left out.
    events : list of Event
        What `ictal replay` prints, and `detect` returns.
    summary : Summary
        The last event: how much time was monitored, and which channels were watched and which were not.
    beats : numpy.ndarray
        The time of each heartbeat, as SleepECG takes them. Empty without an ECG lead.
    model : Model
    threshold : float
        The score that raised alarms. NaN if nothing was judged.

    Examples
    --------
    >>> from ictal.replay.simulator import Simulation
    >>> result = ictal.analyze(Simulation(channels=2, ecg=False).samples(), sampling_rate=256, channels=["F7", "T3"])
    >>> list(result.scores.columns)
    ['score', 'F7', 'T3']
    >>> result.to_annotations().description.tolist()
    ['not monitored', 'seizure']
    """

    events: list[Event]
    model: Model
    threshold: float
    beats: NDArray[np.float64]
    _verdicts: NDArray[np.float64]
    """A row for each: its time, its score, and each derivation's score."""

    @property
    def summary(self) -> Summary:
        summary = self.events[-1]
        assert isinstance(summary, Summary)
        return summary

    @cached_property
    def seizures(self) -> "pd.DataFrame":
        import pandas as pd

        found = findings(Alarms(self.events), (), self.summary.duration)
        rows = [(each.onset, each.end, each.end - each.onset, each.channels, each.score) for each in found]
        types = {"onset": float, "offset": float, "duration": float, "channels": object, "score": float}
        return pd.DataFrame(rows, columns=list(types)).astype(types)

    @cached_property
    def scores(self) -> "pd.DataFrame":
        import pandas as pd

        columns = unique(["score", *self.summary.channels])
        return pd.DataFrame(self._verdicts[:, 1:], pd.Index(self._verdicts[:, 0], name="time"), list(columns))

    def to_annotations(self) -> "mne.Annotations":
        """The seizures, the heart's pauses, and the time that was not monitored.

        Returns
        -------
        mne.Annotations
            Ready for `raw.set_annotations`.
        """
        import mne

        rows = annotations(self.events, self.summary.duration)
        return mne.Annotations(*([row[column] for row in rows] for column in range(3)))

    def plot(self) -> "Figure":
        """Draw the score over time with its seizures, and under it each derivation's score.

        Returns
        -------
        matplotlib.figure.Figure
        """
        from ictal.replay.plot import plot_analysis

        return plot_analysis(self)

    def __repr__(self) -> str:
        """The notes come too, since in a notebook nothing else would say what was assumed or left out."""
        summary = self.summary
        notes = dict.fromkeys(f"\n  Note: {event.message}" for event in self.events if isinstance(event, Note))
        watched = f"{len(summary.channels)} derivations, model {self.model.name}"
        return f"<Analysis of {summary.source} | {describe(summary)} | {watched}{''.join(notes)}>"


class AnalysisSink(Sink):
    """Keeps the verdicts and the beats as arrays."""

    def __init__(self) -> None:
        self._derivations: tuple[str, ...] = ()
        self._values = array("d")
        self._beats = array("d")
        self._threshold = math.nan

    def on_layout(self, layout: Layout, derivations: tuple[str, ...]) -> None:
        self._derivations = derivations

    def on_verdict(self, verdict: Verdict) -> None:
        self._threshold = verdict.threshold
        scores = [verdict.scores.get(name, math.nan) for name in self._derivations]
        self._values.extend([verdict.time, verdict.score, *scores])

    def on_beats(self, beats: Beats) -> None:
        self._beats.extend(beats.times)

    def analysis(self, events: list[Event], model: Model) -> Analysis:
        verdicts = np.reshape(self._values, (-1, 2 + len(self._derivations)))
        return Analysis(events, model, self._threshold, np.array(self._beats), verdicts)
