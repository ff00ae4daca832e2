"""Which stream to watch: the user's, the only amplifier, or the one that was watched before."""

from collections.abc import Iterator, Sequence

from ictal.channels.options import SourceOptions
from ictal.errors import InputError
from ictal.io.stream_info import Description
from ictal.stream.lsl.inlet import Inlet

_RESTART_OVERLAP_S = 1.0
"""An app may open its new outlet this long before it closes the old. That is believed only under the same source_id."""
_REWIRING_S = 0.5
"""A stream with another source_id and other channels that began this soon after ours ended is another amplifier."""


class Finder:
    """Chooses among what each search found."""

    def __init__(self, options: SourceOptions) -> None:
        self._options = options
        self.ours: Inlet | None = None
        """Once this is set, no other amplifier is chosen."""
        self._rivals: dict[str, Description] = {}
        """By uid, the streams with the name and host of ours that ran beside it, and so are other beds'."""
        self._seen: set[str] | None = None

    def choose(self, found: Sequence[Inlet]) -> Inlet | None:
        """The stream to watch, already asked for its description. Raises InputError where only the user can tell."""
        if self.ours:
            return self._same_again(self.ours, found)
        name = self._options.stream
        if name:
            found = [inlet for inlet in found if inlet.description.answers_to(name)]
        else:
            found = [inlet for inlet in found if inlet.description.typed_as_amplifier()]
        # Streams that start together may not all have answered the search that heard the first of them.
        earlier, self._seen = self._seen, {inlet.description.uid for inlet in found}
        if earlier is not None and earlier != self._seen:
            return None
        possible = [inlet for inlet in found if not inlet.description.obstacle()]
        if not all(inlet.ask() for inlet in possible):
            return None
        amplifiers = [inlet for inlet in possible if self._has_eeg(inlet.description)]
        if not amplifiers and (name or self._options.ecg):  # ECG alone is watched only when it is asked for
            amplifiers = [inlet for inlet in possible if self._options.ecg or "ecg" in inlet.description.roles()]
        amplifiers = [inlet for inlet in amplifiers if inlet.description.typed_as_amplifier()] or amplifiers
        if len(amplifiers) > 1:
            listed = "; ".join(str(inlet.description) for inlet in amplifiers)
            raise InputError(
                f"{len(amplifiers)} streams could be the amplifier: {listed}. "
                "Choose one with --stream, by name, source_id or name@host"
            )
        if not amplifiers and name and found and earlier is not None:
            unfit = (possible or found)[0].description
            reason = unfit.obstacle() or "it has no EEG channel (--eeg names them), nor any ECG"
            raise InputError(f"{unfit.name!r} cannot be watched: {reason}; `ictal streams` lists the others")
        return amplifiers[0] if amplifiers else None

    def remarks(self, found: Sequence[Inlet]) -> Iterator[str]:
        """Why streams that the user may be expecting were not chosen."""
        for inlet in found:
            stream = inlet.description
            if inlet.mute:
                yield f"{stream} can be seen but not reached; check the firewall of its machine"
            elif self.ours:
                if stream.identity[:2] == self.ours.description.identity[:2] and not self._is(self.ours, stream):
                    yield f"{stream} is not the amplifier that was being watched, or may not be, so it is left alone"
            elif not self._seen and not stream.obstacle():
                name = self._options.stream
                cause = f"--stream asks for {name!r}" if name else "its type is no amplifier's; --stream can name it"
                yield f"{stream} is passed over: {cause}"

    def note_rivals(self, found: Sequence[Inlet]) -> None:
        """Remember the look-alikes that run beside our amplifier. After a loss, they could not be told from it."""
        if not (ours := self.ours):
            return
        for inlet in _namesakes(ours, found):
            stream = inlet.description
            overlap = 0.0 if len(stream.labels) == len(ours.description.labels) else -_REWIRING_S
            if ours.ran_beside(inlet, _RESTART_OVERLAP_S if stream.identity == ours.description.identity else overlap):
                self._rivals[stream.uid] = stream

    def _is(self, ours: Inlet, stream: Description) -> bool:
        return stream.identity == ours.description.identity and stream.uid not in self._rivals

    def _same_again(self, ours: Inlet, found: Sequence[Inlet]) -> Inlet | None:
        self.note_rivals(found)
        again = [inlet for inlet in found if self._is(ours, inlet.description)]
        newest = max(again, key=lambda inlet: inlet.created, default=None) or self._renamed(ours, found)
        if newest and (obstacle := newest.description.obstacle()):
            raise InputError(f"{newest.description.name!r} is back but cannot be watched: {obstacle}")
        return newest if newest and newest.ask() else None

    def _renamed(self, ours: Inlet, found: Sequence[Inlet]) -> Inlet | None:
        """Our amplifier under a new source_id: the one new stream of its name and host, if no rival has gone."""
        stream = ours.description
        if self._options.stream not in (None, stream.name, f"{stream.name}@{stream.host}"):
            return None  # The user chose it by its source_id.
        namesakes = _namesakes(ours, found)
        present, rivals = {inlet.description.source_id for inlet in namesakes}, self._rivals.values()
        taken = {rival.source_id for rival in rivals}
        new = [inlet for inlet in namesakes if inlet.description.source_id not in taken]
        return new[0] if len(new) == 1 and taken <= present else None

    def _has_eeg(self, stream: Description) -> bool:
        return bool(self._options.eeg) or "eeg" in stream.roles()


def _namesakes(ours: Inlet, found: Sequence[Inlet]) -> list[Inlet]:
    """The streams with the same name, type and host."""
    return [inlet for inlet in found if inlet.description.identity[:3] == ours.description.identity[:3]]
