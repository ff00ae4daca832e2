"""Which channels are EEG, which ECG, and which neither."""

import re
from collections.abc import Sequence

from ictal.errors import InputError
from ictal.signals import Role

_ECG = re.compile(r"ecg|ekg|^(ml)?i{1,3}$|^av[rlf]$|^v[1-6]$")
_OTHER = re.compile(r"eog|emg|resp|spo2|pleth|trig|status|stim|mark|event|aux|acc|gyr|batt|count|time|temp|^-*$")


def role_of(label: str, kind: str = "") -> Role:
    """The role of a channel, from its label and the type that its source declares."""
    for text in (label.strip().lower(), kind.strip().lower() or "eeg"):
        if _ECG.search(text):
            return "ecg"
        if text and _OTHER.search(text):
            return "other"
    return "eeg"


def assign_roles(
    labels: Sequence[str], kinds: Sequence[str] | None = None, *, eeg: Sequence[str] = (), ecg: Sequence[str] = ()
) -> list[Role]:
    """The role of each channel. `eeg` and `ecg`, where given, name all the channels of that role."""
    roles = [role_of(label, kind) for label, kind in zip(labels, kinds or [""] * len(labels), strict=True)]
    named: tuple[tuple[Role, Sequence[str]], ...] = (("eeg", eeg), ("ecg", ecg))
    for role, names in named:
        if missing := [name for name in names if name not in labels]:
            raise InputError(f"no channel is labelled {missing[0]!r}; --{role} takes any of: {', '.join(labels)}")
        if names:
            roles = [
                role if label in names else "other" if old == role else old
                for label, old in zip(labels, roles, strict=True)
            ]
    return roles
