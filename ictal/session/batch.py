"""Replaying many recordings: one that cannot be used is reported, and the others finish."""

import math
import os
import sys
import warnings
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from ictal.channels.options import SourceOptions
from ictal.console import command_line, complain, say
from ictal.disk import DiskError, is_disk_full, require_writable
from ictal.errors import InputError, UsageError
from ictal.events import Event, FaultStart, Note, Summary, is_too_short, to_json
from ictal.io.finding import find_recordings, parts_of
from ictal.io.people import people_of
from ictal.io.recording import RecordingFile
from ictal.model.file import load_model
from ictal.model.recipe import Model
from ictal.replay.consecutive import may_be_joined, nights
from ictal.replay.parallel import workers
from ictal.replay.results import APART, Results, place_results, with_earlier_pseudonyms
from ictal.runs.locks import locked
from ictal.runs.receipt import read_receipt
from ictal.session.job import Job, Outcome, read_header
from ictal.session.options import DEFAULT_OUT, WatchOptions
from ictal.stream.terminal import gist, show, write

if TYPE_CHECKING:
    from ictal.replay.tables import TableRows

Paths = Sequence[str | os.PathLike[str]]
Result = TypeVar("Result")

_WORTH_A_POOL_BYTES = 12 << 20
"""Starting processes takes about as long as replaying this much."""
_FOLDER_BYTES = 2 << 20
"""And writing a run's folder, as long as this much."""


@dataclass
class BatchSummary:
    """How a replay went."""

    summaries: list[Summary] = field(default_factory=list)
    unusable: list[InputError] = field(default_factory=list)
    incomplete: list[InputError] = field(default_factory=list)
    """Of recordings that were read: nothing could be judged, or their marks cannot be read."""
    rows: "TableRows | None" = None

    @property
    def ok(self) -> bool:
        return not (self.unusable or self.incomplete)

    def __str__(self) -> str:
        quiet = [summary for summary in self.summaries if not (summary.seizures or summary.heart_pauses)]
        counts = {
            "with an alarm": len(self.summaries) - len(quiet),
            "with none": sum(1 for summary in quiet if summary.monitored),
            "not monitored": sum(1 for summary in quiet if not summary.monitored),
            "unusable": len(self.unusable),
        }
        return f"{sum(counts.values())} recordings: " + ", ".join(f"{n} {what}" for what, n in counts.items() if n)


def replay_batch(
    paths: Paths,
    options: WatchOptions,
    reading: SourceOptions,
    *,
    model: Model | None = None,
    people: str | Path | None = None,
    speed: float = math.inf,
    cluster: str | None = None,
    printing: bool = True,
) -> BatchSummary:
    """Replay the recordings at `paths`. Problems go to standard error; with `printing`, events are printed."""
    watched = options.attended or math.isfinite(speed)
    if watched and cluster is not None:
        raise UsageError("--cluster runs at full speed and tells nobody; leave out --speed, --monitor and alarm routes")
    model = model or (None if options.model is None else options.load_model())
    out = options.out or (DEFAULT_OUT if options.monitor else None)
    tally = BatchSummary()
    files = find_recordings([os.fspath(path) for path in paths], say, tally.unusable.append)
    for error in tally.unusable:
        complain(error)
    skipped = {name: why for name, _, why in (str(error).partition(": ") for error in tally.unusable)}
    whose, found = people_of(files, people), len(files)

    with ExitStack() as stack:
        places: dict[RecordingFile, Results] = {}
        if out and files:
            settings = [model or [load_model("scalp"), load_model("bonn")], options.detection]
            places, problems = _claim_places(whose, paths, out, settings, reading, keep_people=people is None)
            for file, problem in problems.items():
                _count(file, InputError(f"{file.name}: {problem}"), tally)
                skipped[file.name] = problem
            whose = {file: person for file, person in whose.items() if file in places}
            files = [file for file in files if file in places]
            stack.enter_context(_tables(out, places, skipped, tally, printing=printing))
        runner = _Runner(cluster, stack)
        jobs = _plan(whose, places, Job((), reading, replace(options, out=out), model), runner)
        done = {job for job in jobs if not watched and job.is_done()}
        if done:
            say(f"Resuming: {sum(len(job.links) for job in done)} of {len(files)} already done in {out}")
        for job in done:
            try:
                job.catch_up()
            except InputError as error:
                complain(error)
                tally.incomplete.append(error)
        todo = [job for job in jobs if job not in done]
        streaming = watched or (printing and cluster is None and [len(job.links) for job in todo] == [1])
        if streaming:
            results: Iterator[dict[RecordingFile, Outcome]] = (job.run(speed, review=job is todo[-1]) for job in todo)
        else:
            results = runner.map(Job.run, todo, [link.file for job in todo for link in job.links], bool(out))

        resumed = {link.file for job in done for link in job.links}
        ready: dict[RecordingFile, Outcome] = {}
        notes = _Notes()
        for file in files:
            while file not in resumed and file not in ready:
                ready |= next(results)
            outcome = places[file].events() if file in resumed else ready.pop(file)
            if printing and not isinstance(outcome, InputError) and (file in resumed or not streaming):
                for event in outcome:
                    notes.show(event, as_json=options.json)
            _count(file, outcome, tally)
        notes.close()
        if found > 2:
            say(str(tally))
    return tally


def _claim_places(
    people: dict[RecordingFile, str | None],
    paths: Paths,
    out: Path,
    settings: object,
    reading: SourceOptions,
    *,
    keep_people: bool,
) -> tuple[dict[RecordingFile, Results], dict[RecordingFile, str]]:
    """Each file's place, or why it has none.

    Places are chosen and claimed in one step, so that two replays into one folder never take the same.
    With `keep_people`, as when there is no `--people`, `people` is brought in line with what `out` has from earlier.
    """
    require_writable(out)
    with locked(out / ".places.lock"):
        problems: dict[RecordingFile, str] = {}
        placed = place_results(list(people), paths, out, settings, reading, problems.__setitem__)
        places = {results.file: results for results in placed}
        named = with_earlier_pseudonyms(people, out) if keep_people else people
        for file in list(places):
            earlier = read_receipt(places[file].folder) if keep_people else None
            people[file] = named[file] or (earlier.person if earlier else None)
            try:
                places[file].claim(people[file])
            except DiskError as error:
                if is_disk_full(error.__cause__):  # All others would fail too.
                    raise
                problems[file] = str(error)
                del places[file]
    return places, problems


@contextmanager
def _tables(
    out: Path, places: dict[RecordingFile, Results], skipped: dict[str, str], tally: BatchSummary, *, printing: bool
) -> Iterator[None]:
    """The tables are written however the block ends, so that they never say more than the folders hold."""
    from ictal.reports.outputs import Index

    aside = Path(os.path.abspath(out), APART)  # noqa: PTH100 - as the places spell it
    index = Index.at(out, apart=any(place.folder.path.is_relative_to(aside) for place in places.values()))
    found = [file.path for file in places]
    try:
        yield
    except BaseException:
        with suppress(InputError):
            index.write(skipped, found)
        raise
    tally.rows = index.write(skipped, found)
    for other in Index.above(place.folder for place in places.values()):
        if other != index:
            other.write()
    if printing:
        say(f"The tables and reports are at {os.path.relpath(index.page) if not out.is_absolute() else index.page}")
        if left := sum(row["review"] == "unreviewed" for row in tally.rows.seizures):
            say(f"{left} to review: {command_line('ictal', 'review', out)}")


def _plan(
    people: dict[RecordingFile, str | None], places: dict[RecordingFile, Results], blank: Job, runner: "_Runner"
) -> list[Job]:
    """A job for each night."""
    known = {file: places[file].header() if places else None for file in may_be_joined(people)}
    unread = [file for file, header in known.items() if not header]
    # The header of an EDF is read at once. Other formats may have to be read whole, which takes all cores.
    slow = [file for file in unread if file.path.suffix.lower() not in (".edf", ".bdf")]
    read = partial(read_header, options=blank.reading)
    known |= dict(zip(slow, runner.map(read, slow, slow, stage="Reading"), strict=True))
    known |= {file: read(file) for file in set(unread) - set(slow)}
    headers = {file: header for file, header in known.items() if header}
    return [
        replace(blank, links=tuple(links), places=tuple(places[link.file] for link in links if places))
        for links in nights(people, headers, blank.reading)
    ]


def _count(file: RecordingFile, outcome: Outcome, tally: BatchSummary) -> None:
    if isinstance(outcome, InputError):
        complain(outcome)
        tally.unusable.append(outcome)
        return
    for summary in (event for event in outcome if isinstance(event, Summary)):
        tally.summaries.append(summary)
        heart_alone = not summary.channels and summary.heart_monitored
        if not (summary.monitored or heart_alone or is_too_short(outcome)):
            cause = next((f": {e.message}" for e in reversed(outcome) if isinstance(e, FaultStart)), "")
            tally.incomplete.append(InputError(f"{file.name}: none of it could be judged{cause}"))
            complain(tally.incomplete[-1])


class _Notes:
    """Prints events. What was assumed in reading a file is said for the first that it holds for, and then counted."""

    def __init__(self) -> None:
        self._alike: dict[str, list[Note]] = defaultdict(list)

    def show(self, event: Event, *, as_json: bool) -> None:
        if isinstance(event, Note) and event.time == 0:
            (alike := self._alike[gist(event.message)]).append(event)
            if len(alike) > 1:
                return write(to_json(event)) if as_json else None
        return show(event, as_json=as_json)

    def close(self) -> None:
        for first, *others in self._alike.values():
            if others:
                say(f"{first.source} (likewise {len(others)} more): {first.message}")


class _Runner:
    """Does work on all cores, or on a cluster, where that pays. Results come in order."""

    def __init__(self, cluster: str | None, stack: ExitStack) -> None:
        self._cluster, self._stack = cluster, stack
        self._pooled = False

    def map(
        self,
        function: Callable[[Any], Result],
        items: Sequence[Any],
        files: Sequence[RecordingFile],
        writes: bool = False,
        stage: str = "Replaying",
    ) -> Iterator[Result]:
        results: Iterator[Result] = map(function, items)
        pooled = bool(items) and (self._cluster is not None or (len(items) > 1 and _worth_a_pool(files, writes)))
        if pooled:
            from joblib import delayed

            from ictal.processes import results_of

            if not self._pooled:
                self._pooled = True
                self._stack.enter_context(warnings.catch_warnings())
                warnings.filterwarnings("ignore", module="joblib.parallel")  # on the tasks that Ctrl-C cancels
                self._stack.enter_context(workers(self._cluster))
            results = self._stack.enter_context(closing(results_of(delayed(function)(item) for item in items)))
        if not items or not (pooled or sys.stderr.isatty()):
            return results
        return self._stack.enter_context(closing(_with_progress(results, stage, len(items))))


def _with_progress(results: Iterator[Result], stage: str, total: int) -> Generator[Result, None, None]:
    from ictal.progress import progress_bars

    with progress_bars() as progress:
        progress(stage, 0, total)
        for number, result in enumerate(results, 1):
            progress(stage, number, total)
            yield result


def _worth_a_pool(files: Sequence[RecordingFile], writes: bool) -> bool:
    work = 0
    for file in files:
        with suppress(OSError, InputError):
            work += file.size() if file.members else sum(part.stat().st_size for part in parts_of(file))
        work += _FOLDER_BYTES if writes else 0
        if work > _WORTH_A_POOL_BYTES:
            return True
    return False
