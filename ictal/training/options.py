"""What a user may choose of how a model is trained."""

import math
from dataclasses import dataclass
from numbers import Integral
from typing import Literal, get_args

from ictal.errors import UsageError

Method = Literal["standard", "ccm", "hcm"]
Features = Literal["extended", "envelope", "bandwidth"]
Emd = Literal["compiled", "pyemd"]

_LONGEST_NAME = 255  # as a model file allows


@dataclass(frozen=True, kw_only=True)
class TrainingOptions:
    """`ictal train --help` and `ictal.cross_validate` describe each."""

    seed: int = 0
    folds: int | None = None
    name: str | None = None
    credit: str = ""
    false_alarms: float | None = None
    features: Features | None = None
    method: Method = "hcm"
    emd: Emd | None = None
    paper: bool = False

    def __post_init__(self) -> None:
        if not (_is_whole(self.seed) and 0 <= self.seed < 2**32):
            raise UsageError(f"--seed {self.seed} is no seed; give a whole number from 0 to {2**32 - 1}")
        if self.folds is not None and not (_is_whole(self.folds) and (self.folds == 0 or self.folds >= 2)):
            raise UsageError(f"--folds {self.folds} leaves nothing to train on; give 2 or more, or 0 for no validation")
        if self.false_alarms is not None and not 0 < self.false_alarms < math.inf:
            raise UsageError(f"--false-alarms {self.false_alarms:g} is no rate to aim for; give a number a day above 0")
        if len(self.name or "") > _LONGEST_NAME:
            raise UsageError(f"--name has over {_LONGEST_NAME} characters; give a shorter one")
        for option, kind in (("method", Method), ("features", Features), ("emd", Emd)):
            if (value := getattr(self, option)) not in (None, *get_args(kind)):
                raise UsageError(f"--{option} {value} is unknown; give one of {', '.join(get_args(kind))}")
        object.__setattr__(self, "seed", int(self.seed))  # NumPy's integers cannot be saved in a model


def _is_whole(value: object) -> bool:
    return isinstance(value, Integral)
