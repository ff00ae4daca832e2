"""Rebuild the shipped models `bonn` and `paper`, and print their cross-validated figures."""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.common import data_folder
from ictal.cli import main
from ictal.model.file import SHIPPED

FEATURES = {"bonn": "envelope", "paper": "bandwidth"}

if __name__ == "__main__":
    for name, features in FEATURES.items():
        with TemporaryDirectory() as folder:  # The report that comes with a model is not shipped.
            out = Path(folder, f"{name}.json")
            options = ["--features", features, "--name", name, "--out", str(out)]
            if status := main(["train", str(data_folder() / "bonn"), *options]):
                sys.exit(status)
            shutil.copy(out, SHIPPED)
