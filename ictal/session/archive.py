"""Screening many recordings from Python, and reading the tables of the results."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ictal.channels.options import SourceOptions
from ictal.detector.options import DetectorOptions, MontageChoice, Sensitivity
from ictal.errors import InputError
from ictal.model.file import load_model
from ictal.model.recipe import Model
from ictal.replay.tables import COLUMNS, TEXT_COLUMNS, TableRows
from ictal.reports.outputs import Index
from ictal.session.batch import replay_batch
from ictal.session.options import WatchOptions

if TYPE_CHECKING:
    from pandas import DataFrame

PathLike = str | os.PathLike[str]


@dataclass(frozen=True, eq=False, repr=False)
class Tables:
    """The tables of a folder of results, with the marks of its review. docs/replay.md describes their columns.

    Attributes
    ----------
    seizures : pandas.DataFrame
        A row for each detection and each seizure that a reader added. Those with ``review == "false"`` are no seizures.
    recordings : pandas.DataFrame
        A row for each file, also for those that failed or were not judged.
    people : pandas.DataFrame
        A row for each person, and for each recording or night whose person is not known.

    Examples
    --------
    >>> import numpy as np
    >>> np.savetxt("quiet.csv", np.random.default_rng(0).normal(0, 20, 60 * 128), header="Cz")
    >>> ictal.replay_all("quiet.csv", "results", rate=128, unit="uV").recordings["status"].tolist()[-1]
    'ok'
    """

    seizures: "DataFrame"
    recordings: "DataFrame"
    people: "DataFrame"

    def __repr__(self) -> str:
        reviews, others = self.seizures["review"], int((self.recordings["status"] != "ok").sum())
        parts = [
            f"{len(self.recordings)} recordings" + (f" ({others} not judged in full)" if others else ""),
            f"{self.recordings['hours_monitored'].sum():.1f} h monitored",
            f"{(reviews != 'false').sum()} seizures ({(reviews == 'unreviewed').sum()} not reviewed)",
        ]
        if pauses := self.recordings["heart_pauses"].sum():
            parts.append(f"{pauses:.0f} heart pauses")
        return f"<Tables | {', '.join(parts)}>"


def replay_all(
    paths: PathLike | Sequence[PathLike],
    out: PathLike,
    model: Model | PathLike | None = None,
    *,
    people: PathLike | None = None,
    sensitivity: Sensitivity = "normal",
    threshold: float | None = None,
    montage: MontageChoice = "auto",
    rate: float | None = None,
    unit: str | None = None,
    eeg: Sequence[str] = (),
    ecg: Sequence[str] = (),
    stream: str | None = None,
    cluster: str | None = None,
) -> Tables:
    """Screen many recordings on all cores, as ``ictal replay PATHS --out OUT`` does.

    A recording that cannot be used raises nothing: it is named on standard error, and has its row in ``recordings``.
    A second call goes on where the first one stopped, and keeps the marks.

    Parameters
    ----------
    paths : path, or sequence of paths
        Recordings, and folders or zips of them.
    out : path
        The folder for the tables, and for each recording's report, annotations and clips.
    model : Model, str or path, optional
        A model, the name of a shipped one, or a model file. The default is ``scalp``, and ``bonn`` for Bonn files.
    people : path, optional
        A table with the columns ``recording`` and ``person``, where the recordings' names do not say whose they are.
    sensitivity, threshold, montage, rate, unit, eeg, ecg, stream, cluster
        The command's options of the same names.

    Returns
    -------
    Tables
        Of all results in `out`, also those of earlier calls.

    Raises
    ------
    InputError
        If no path holds a recording, or `out` cannot be written.

    Examples
    --------
    >>> import numpy as np
    >>> from ictal.replay.simulator import Simulation
    >>> np.savetxt("night.csv", Simulation(channels=4, ecg=False).samples().T, "%.1f", ",", header="Fp1,F7,T3,T5")
    >>> tables = ictal.replay_all("night.csv", "results", rate=256)
    >>> tables.seizures[["recording", "review"]].values.tolist()
    [['night.csv', 'unreviewed']]
    """
    paths = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    options = WatchOptions(
        out=Path(out), detection=DetectorOptions(sensitivity=sensitivity, threshold=threshold, montage=montage)
    )
    tally = replay_batch(
        paths,
        options,
        SourceOptions(rate, unit, eeg, ecg, stream),
        model=model if model is None or isinstance(model, Model) else load_model(model),
        people=None if people is None else Path(people),
        cluster=cluster,
        printing=False,
    )
    if tally.rows is None:
        raise tally.unusable[0] if tally.unusable else InputError("no path was given; name recordings or their folder")
    return _frames(tally.rows)


def read_tables(folder: PathLike) -> Tables:
    """The tables of the runs at or below a folder, with their marks as they are now. It writes nothing.

    Parameters
    ----------
    folder : path
        The ``--out`` of a replay, a folder of live runs, or one run.

    Returns
    -------
    Tables

    Raises
    ------
    InputError
        If the folder holds no results.

    Examples
    --------
    >>> import numpy as np
    >>> from ictal.replay.simulator import Simulation
    >>> np.savetxt("night.csv", Simulation(channels=4, ecg=False).samples().T, "%.1f", ",", header="Fp1,F7,T3,T5")
    >>> _ = ictal.replay_all("night.csv", "results", rate=256)
    >>> ictal.read_tables("results").recordings[["status", "seizures"]].values.tolist()
    [['ok', 1]]
    """
    rows = Index.at(Path(folder)).rows()
    if not rows.recordings:
        raise InputError(f"{folder} holds no results; give a folder that `live`, or `replay --out`, has made")
    return _frames(rows)


def _frames(rows: TableRows) -> Tables:
    import pandas as pd

    frames = {name: pd.DataFrame(getattr(rows, name), columns=list(columns)) for name, columns in COLUMNS.items()}
    for frame in frames.values():
        for column in frame.columns.difference(TEXT_COLUMNS):
            frame[column] = pd.to_numeric(frame[column])
        for column in frame.columns.intersection(["onset_time", "start_time"]):
            frame[column] = pd.to_datetime(frame[column])
    return Tables(**frames)
