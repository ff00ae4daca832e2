"""The comment that opens each textual export."""

import re
import textwrap

from ictal.model.recipe import Model


def preamble(model: Model, marker: str) -> str:
    """What the model is, where its inputs come from, and its credit, each line beginning with `marker`."""
    recipe, thresholds = model.recipe, model.thresholds
    paragraphs = [
        "A seizure classifier exported by ictal. For research only.",
        f"Its inputs describe one channel's window of {recipe.window} samples at {recipe.sampling_rate:g} Hz, in uV"
        + (f", filtered to {recipe.band[0]:g} to {recipe.band[1]:g} Hz" if recipe.band else "")
        + f". They are the input set {recipe.inputs}, which ictal.model_inputs computes.",
        f"ictal alarms from a score of {thresholds.normal:.6g}"
        + (f", with the log-odds averaged over {model.alarm.smoothing} windows." if model.alarm.smoothing > 1 else "."),
        _inert(f"Model: {model.name}. {model.trained_on.description}"),
        _inert(model.trained_on.credit),
    ]
    return "".join(f"{marker} {line}\n" for paragraph in paragraphs for line in textwrap.wrap(paragraph, 110))


def _inert(text: str) -> str:
    """The model file's own words, less any character that could end or extend a comment, or drive a terminal."""
    return re.sub(r"[^\w .,;:()'/%+-]", " ", text)
