"""Source code for the step from each derivation's log-odds to the detector's one score."""

from ictal.model.recipe import LARGEST_LOG_ODDS, UNJUDGED_LOG_ODDS, Model

_PYTHON = '''

class Head:
    """Smooths and pools the derivations as ictal's detector does. Make one for each recording."""

    def __init__(self, derivations):
        self.memory = [[{unjudged!r}] * {memory} for _ in range(derivations)]

    def push(self, rows):
        """Take one verdict's inputs, a row for each derivation. Return its score, and each derivation's."""
        smoothed = []
        for past, x in zip(self.memory, rows):
            added = {added}  # What a patient's own patterns add is not smoothed.
            value = log_odds(x) - added
            judged = not math.isnan(value)
            value = min(max(value, -{largest!r}), {largest!r}) if judged else {unjudged!r}
            {remember}
            smoothed.append(sum(past) / len(past) + added if judged else math.nan)
        odds = [math.exp(value) for value in smoothed if not math.isnan(value)]
        pooled = sum(odds) / len(odds) ** {dilution!r} if odds else math.nan
        return pooled / (1.0 + pooled), [1.0 / (1.0 + math.exp(-value)) for value in smoothed]
'''

_C = """
// These smooth and pool the derivations as ictal's detector does. Keep ICTAL_MEMORY doubles for each derivation.
#define ICTAL_MEMORY {memory}

void ictal_head_reset(double *memory, int derivations);
double ictal_head_push(double *memory, int derivations, const double *rows, double *scores);

// Call it before each recording.
void ictal_head_reset(double *memory, int derivations)
{{
    for (int i = 0; i < derivations * ICTAL_MEMORY; i++)
        memory[i] = {unjudged!r};
}}

// Takes one verdict's inputs, a row for each derivation. Returns its score, and writes each derivation's to `scores`.
double ictal_head_push(double *memory, int derivations, const double *rows, double *scores)
{{
    double odds = 0.0;
    int count = 0;
    for (int row = 0; row < derivations; row++) {{
        double *past = memory + row * ICTAL_MEMORY;
        const double *x = rows + row * ICTAL_INPUTS;
        double smoothed = {added};  // What a patient's own patterns add is not smoothed.
        double value = ictal_log_odds(x) - smoothed;
        int judged = !isnan(value);
        value = judged ? fmin(fmax(value, -{largest!r}), {largest!r}) : {unjudged!r};
        {remember}
        for (int i = 0; i < ICTAL_MEMORY; i++)
            smoothed += past[i] / ICTAL_MEMORY;
        scores[row] = judged ? 1.0 / (1.0 + exp(-smoothed)) : NAN;
        odds += judged ? exp(smoothed) : 0.0;
        count += judged;
    }}
    if (!count)
        return NAN;
    odds /= pow(count, {dilution!r});
    return odds / (1.0 + odds);
}}
"""

_C_SHIFT = """for (int i = 1; i < ICTAL_MEMORY; i++)
            past[i - 1] = past[i];
        past[ICTAL_MEMORY - 1] = value;"""


_PYTHON_FADE = """past[0] = max(past[0], min(value, {unjudged!r}))
            past[0] += (value - past[0]) / {smoothing}"""
_C_FADE = """past[0] = fmax(past[0], fmin(value, {unjudged!r}));
        past[0] += (value - past[0]) / {smoothing};"""


def python_head(model: Model) -> str:
    return _fill(_PYTHON, model, _PYTHON_FADE if model.alarm.fading else "past[:] = [*past[1:], value]")


def c_head(model: Model) -> str:
    return _fill(_C, model, _C_FADE if model.alarm.fading else _C_SHIFT)


def _fill(template: str, model: Model, remember: str) -> str:
    rule = model.alarm
    return template.format(
        memory=1 if rule.fading else rule.smoothing,
        remember=remember.format(unjudged=UNJUDGED_LOG_ODDS, smoothing=rule.smoothing),
        added=f"x[{len(model.classifier.inputs)}]" if model.patient else "0.0",
        dilution=rule.dilution,
        unjudged=UNJUDGED_LOG_ODDS,
        largest=LARGEST_LOG_ODDS,
    )
