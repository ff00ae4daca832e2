from dataclasses import astuple

import pytest
from timescoring.annotations import Annotation
from timescoring.scoring import EventScoring, SampleScoring

from ictal.evaluation.szcore import szcore_figures
from tests.training.made import trace


@pytest.mark.parametrize(("name", "scoring"), [("event", EventScoring), ("sample", SampleScoring)])
def test_one_recording_gets_timescorings_own_figures(name, scoring):
    seizures, reported = [(100, 160), (1000, 1400)], [(80, 90), (1010, 1100), (3000, 3020)]
    expected = scoring(Annotation(seizures, 1, 3600), Annotation(reported, 1, 3600))
    figures = szcore_figures([trace(dict.fromkeys(reported, 0.9), seizures)])[name]
    assert astuple(figures) == pytest.approx((expected.sensitivity, expected.precision, expected.f1, expected.fpRate))


def test_only_reviewed_time_is_scored():
    reviewed = trace({(150, 155): 0.9, (2000, 2005): 0.9}, reviewed=((100, 964),))
    assert astuple(szcore_figures([reviewed])["event"]) == (None, 0, 0, pytest.approx(100))
