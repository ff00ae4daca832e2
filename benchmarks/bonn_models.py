"""Rebuild the shipped models `bonn` and `paper`, and print their cross-validated figures."""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.common import data_folder
from ictal.cli import main
from ictal.model.file import SHIPPED

OPTIONS = {"bonn": [], "paper": ["--paper"]}

if __name__ == "__main__":
    for name, options in OPTIONS.items():
        with TemporaryDirectory() as folder:  # The report that comes with a model is not shipped.
            out = Path(folder, f"{name}.json")
            if status := main(["train", str(data_folder() / "bonn"), "--name", name, "--out", str(out), *options]):
                sys.exit(status)
            shutil.copy(out, SHIPPED)
