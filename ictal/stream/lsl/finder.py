"""Which stream to watch: the user's, the only amplifier, or the one that was watched before."""

from collections.abc import Sequence

from ictal.errors import InputError
from ictal.stream.lsl.description import Description
from ictal.stream.lsl.inlet import Inlet
from ictal.stream.lsl.intake import Choices


class Finder:
    """Chooses among what each search found."""

    def __init__(self, choices: Choices) -> None:
        self._choices = choices
        self._identity: tuple[str, ...] | None = None
        self._others: set[str] = set()  # the uids of twins that ran beside ours, and so are not ours
        self._seen: set[str] | None = None

    def choose(self, found: Sequence[Inlet]) -> Inlet | None:
        """The stream to watch, already asked for its description. Raises InputError where only the user can tell."""
        if self._identity:
            return self._same_again(found)
        name = self._choices.stream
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
        amplifiers = [inlet for inlet in amplifiers if inlet.description.typed_as_amplifier()] or amplifiers
        if len(amplifiers) > 1:
            listed = "; ".join(str(inlet.description) for inlet in amplifiers)
            raise InputError(
                f"{len(amplifiers)} streams could be the amplifier: {listed}. "
                "Choose one with --stream, by name, source_id or name@host"
            )
        if not amplifiers and name and found and earlier is not None:
            unfit = (possible or found)[0].description
            reason = unfit.obstacle() or "it has no EEG channel (--eeg names them)"
            raise InputError(f"{unfit.name!r} cannot be watched: {reason}; `ictal streams` lists the others")
        return amplifiers[0] if amplifiers else None

    def keep_to(self, chosen: Inlet, found: Sequence[Inlet]) -> None:
        """From now on, choose no other amplifier than this one."""
        if not self._identity:
            self._identity = chosen.description.identity
            self._others = {inlet.description.uid for inlet in found if inlet is not chosen}

    def strangers(self, found: Sequence[Inlet]) -> list[Description]:
        """Streams that have our amplifier's name and type, but are another."""
        ours = self._identity or ()
        streams = (inlet.description for inlet in found)
        return [stream for stream in streams if stream.identity[:2] == ours[:2] and not self._is_ours(stream)]

    def _is_ours(self, stream: Description) -> bool:
        return stream.identity == self._identity and stream.uid not in self._others

    def _same_again(self, found: Sequence[Inlet]) -> Inlet | None:
        ours = [inlet for inlet in found if self._is_ours(inlet.description)]
        newest = max(ours, key=lambda inlet: inlet.created, default=None)
        if newest and (obstacle := newest.description.obstacle()):
            raise InputError(f"{newest.description.name!r} is back but cannot be watched: {obstacle}")
        return newest if newest and newest.ask() else None

    def _has_eeg(self, stream: Description) -> bool:
        return bool(self._choices.eeg) or "eeg" in stream.roles()
