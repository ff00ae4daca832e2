"""An estimator of more than two classes, each of which has a sum of trees against all the others."""

from collections.abc import Mapping

from ictal.errors import InputError
from ictal.model.classifier import Classifier
from ictal.model.export.code import C_HELPERS, PYTHON_HELPERS, c_statements, python_statements
from ictal.model.export.formula import formula
from ictal.model.export.preamble import inert, preamble

_RULE = "The class with the highest log-odds wins. Its probability is its score over the sum of all classes' scores."

PYTHON = '''\
{preamble}
import math

INPUTS = {names!r}
CLASSES = {classes!a}


{helpers}
{functions}def log_odds(x):
    """Each class's log-odds against the others, for one row in the order of INPUTS. NaN if any input is NaN."""
    if len(x) != len(INPUTS):
        raise ValueError(f"expected {{len(INPUTS)}} inputs, not {{len(x)}}")
    if any(math.isnan(value) for value in x):
        return [math.nan] * len(CLASSES)
    return [{calls}]


def probabilities(x):
    """The probability of each of CLASSES."""
    scores = [1.0 / (1.0 + math.exp(min(-value, 700.0))) for value in log_odds(x)]
    return [score / sum(scores) for score in scores]


def predict(x):
    """The likeliest of CLASSES, or None if any input is NaN."""
    values = log_odds(x)
    return None if math.isnan(values[0]) else CLASSES[values.index(max(values))]
'''

C = """\
{preamble}
// The inputs, in order: {names}
// The classes, from 0: {classes}

#include <math.h>

#define ICTAL_INPUTS {inputs}
#define ICTAL_CLASSES {count}

int ictal_predict(const double x[ICTAL_INPUTS], double probabilities[ICTAL_CLASSES]);

{helpers}
{functions}// Writes each class's probability, and returns the likeliest class. Gives NaN and -1 if any input is NaN.
int ictal_predict(const double x[ICTAL_INPUTS], double probabilities[ICTAL_CLASSES])
{{
    const double log_odds[ICTAL_CLASSES] = {{{calls}}};
    double sum = 0.0;
    int best = 0;
    for (int i = 0; i < ICTAL_CLASSES; i++) {{
        sum += probabilities[i] = 1.0 / (1.0 + exp(fmin(-log_odds[i], 700.0)));
        if (log_odds[i] > log_odds[best])
            best = i;
    }}
    for (int i = 0; i < ICTAL_INPUTS; i++)
        if (isnan(x[i]))
            best = -1;
    for (int i = 0; i < ICTAL_CLASSES; i++)
        probabilities[i] = best < 0 ? NAN : probabilities[i] / sum;
    return best;
}}
"""


def export_classes(classifiers: Mapping[object, Classifier], format: str) -> str:
    """The classifiers, by their classes, as one formula, Python module or C file."""
    first, sums = next(iter(classifiers.values())), list(enumerate(classifiers.values()))
    calls = ", ".join(f"class_{number}(x)" for number, _ in sums)
    labels = [inert(str(label)) for label in classifiers]
    if format == "formula":
        parts = (f"# Class {labels[number]}, against the others:\n{formula(own, headed=False)}" for number, own in sums)
        return "\n".join([f"{preamble(first, '#')}# {_RULE}\n", *parts])
    if format == "python":
        return PYTHON.format(
            preamble=preamble(first, "#"),
            names=first.inputs,
            classes=tuple(classifiers),
            helpers=PYTHON_HELPERS,
            functions="".join(f"\ndef class_{n}(x):\n{python_statements(own)}\n    return total\n\n" for n, own in sums)
            + "\n",
            calls=calls,
        )
    if format == "c":
        return C.format(
            preamble=preamble(first, "//"),
            names=", ".join(first.inputs),
            classes=", ".join(labels),
            inputs=len(first.inputs),
            count=len(sums),
            helpers=C_HELPERS,
            functions="".join(
                f"static double class_{number}(const double x[])\n{{\n{c_statements(own)}\n    return total;\n}}\n\n"
                for number, own in sums
            ),
            calls=calls,
        )
    raise InputError(f"a picture shows one class's trees; give a label, one of {list(classifiers)}")
