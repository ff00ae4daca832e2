import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from ictal import spans

SPANS = st.lists(st.tuples(st.integers(0, 30), st.integers(1, 9)).map(lambda pair: (pair[0], sum(pair))), max_size=6)


def seconds(stretches):
    return {second for start, end in stretches for second in range(int(start), int(end))}


@given(SPANS, SPANS)
def test_spans_behave_as_sets_of_seconds(first, second):
    assert seconds(spans.union(first)) == seconds(first)
    assert (np.diff(np.ravel(spans.union(first))) > 0).all()
    assert seconds(spans.without(first, second)) == seconds(first) - seconds(second)
    assert spans.total(first) == len(seconds(first))
    assert spans.overlap((5, 20), first) == len(seconds(first) & set(range(5, 20)))


def test_spans_close_together_can_be_joined():
    assert spans.union([(9, 10), (0, 1), (3, 4)], bridge=2) == [(0, 4), (9, 10)]
