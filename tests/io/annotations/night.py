"""Ten minutes of EEG, and the seizures that ictal finds marked for them."""

from datetime import date, time

import edfio

from ictal.evaluation.corpus import load_corpus
from ictal.io.annotations.options import AnnotationOptions
from tests.io.builders import noise, write_edf

SIGNAL = ("Cz", noise(600, 64), 64)


def seizures(folder, table=None, name="night_events.csv", annotations=None, told=None, began="00:00:00", labels=()):
    marks = annotations and [edfio.EdfAnnotation(*annotation) for annotation in annotations]
    write_edf(
        folder / "night.edf",
        SIGNAL,
        annotations=marks,
        starttime=time.fromisoformat(began),
        recording=edfio.Recording(startdate=date(2026, 3, 2)),
    )
    if table is not None:
        (folder / name).write_text(table, "utf-8")
    (annotated,) = load_corpus(
        [folder], on_note=([] if told is None else told).append, annotations=AnnotationOptions(seizure_label=labels)
    )
    return annotated.seizures
