"""The classifier as source code that needs only the standard library."""

from ictal.model.classifier import Classifier
from ictal.model.export.head import c_head, python_head
from ictal.model.export.preamble import Exportable, classifier_of, preamble
from ictal.model.recipe import Model
from ictal.model.trees import format_tree

PYTHON_HELPERS = """\
def scaled(value, low, high, log, centre, spread):
    value = min(max(float(value), low), high)
    return ((math.log(value) if log else value) - centre) / spread


def ramp(value, start, end):
    return min(max((value - start) / (end - start), 0.0), 1.0)
"""

C_HELPERS = """\
static inline double ramp(double value, double start, double end)
{
    return fmin(fmax((value - start) / (end - start), 0.0), 1.0);
}

static inline double scaled(double value, double low, double high, int take_log, double centre, double spread)
{
    value = fmin(fmax(value, low), high);
    return ((take_log ? log(value) : value) - centre) / spread;
}
"""

PYTHON = '''\
{preamble}
import math

INPUTS = (
{names})
THRESHOLD = {threshold!r}


{helpers}

def log_odds(x):
    """The log-odds of a seizure for one window's inputs, in the order of INPUTS. NaN if any is NaN."""
    if len(x) != len(INPUTS):
        raise ValueError(f"expected {{len(INPUTS)}} inputs, not {{len(x)}}")
    if any(math.isnan(value) for value in x):
        return math.nan
{statements}
    return total


def score(x):
    """The score of one window's inputs, from 0 to 1."""
    return 1.0 / (1.0 + math.exp(min(-log_odds(x), 700.0)))
'''

C = """\
{preamble}
#include <math.h>

#define ICTAL_INPUTS {count}
#define ICTAL_THRESHOLD {threshold!r}

extern const char *const ictal_input_names[ICTAL_INPUTS];
double ictal_log_odds(const double x[ICTAL_INPUTS]);
double ictal_score(const double x[ICTAL_INPUTS]);

const char *const ictal_input_names[ICTAL_INPUTS] = {{
{names}}};

{helpers}
// The log-odds of a seizure for one window's inputs, in the order of ictal_input_names. NaN if any is NaN.
double ictal_log_odds(const double x[ICTAL_INPUTS])
{{
    for (int i = 0; i < ICTAL_INPUTS; i++)
        if (isnan(x[i]))
            return NAN;
{statements}
    return total;
}}

// The score of one window's inputs, from 0 to 1.
double ictal_score(const double x[ICTAL_INPUTS])
{{
    return 1.0 / (1.0 + exp(-ictal_log_odds(x)));
}}
"""


def python_source(model: Exportable) -> str:
    """A module with `score(x)` and `log_odds(x)`, and for a seizure model the class `Head`."""
    source = _fill(PYTHON, model, "#", PYTHON_HELPERS, python_statements(classifier_of(model)))
    return source + python_head(model) if isinstance(model, Model) else source


def c_source(model: Exportable) -> str:
    """C99 with `ictal_score(x)` and `ictal_log_odds(x)`, and for a seizure model `ictal_head_push`."""
    source = _fill(C, model, "//", C_HELPERS, c_statements(classifier_of(model)))
    return source + c_head(model) if isinstance(model, Model) else source


def python_statements(classifier: Classifier) -> str:
    """The body of a function, which leaves the log-odds of the row `x` in `total`."""
    return "\n".join(f"    {line}" for line in _statements(classifier, ""))


def c_statements(classifier: Classifier) -> str:
    lines = _statements(classifier, "double ")
    return "\n".join(f"    {line.replace('min(', 'fmin(').replace('max(', 'fmax(')};" for line in lines)


def _statements(classifier: Classifier, declaration: str) -> list[str]:
    variables = [f"z_{name}" for name in classifier.inputs]  # The prefix keeps clear of both languages' own names.
    return [
        *(
            f"{declaration}{variables[i]} = "
            f"scaled(x[{i}], {it.low!r}, {it.high!r}, {int(it.log)}, {it.centre!r}, {it.spread!r})"
            for i, it in classifier.used_inputs().items()
        ),
        f"{declaration}total = {classifier.bias!r}",
        *(f"total += {format_tree(tree, variables)}" for tree in classifier.parsed_trees),
    ]


def _fill(template: str, model: Exportable, comment: str, helpers: str, statements: str) -> str:
    inputs = classifier_of(model).inputs
    return template.format(
        preamble=preamble(model, comment),
        count=len(inputs),
        names="".join(f'    "{name}",\n' for name in inputs),
        threshold=model.thresholds.normal if isinstance(model, Model) else 0.5,
        helpers=helpers,
        statements=statements,
    )
