"""The comment that opens each textual export."""

import re
import textwrap

from ictal.model.classifier import Classifier
from ictal.model.recipe import Model

Exportable = Model | Classifier
"""A seizure model, or the bare classifier of an estimator."""


def classifier_of(model: Exportable) -> Classifier:
    return model.whole_classifier if isinstance(model, Model) else model


def preamble(model: Exportable, marker: str) -> str:
    """What the model is, where its inputs come from, and its credit, each line beginning with `marker`."""
    if isinstance(model, Classifier):
        return f"{marker} A classifier exported by ictal. Its inputs are the columns that it was fitted to, unscaled.\n"
    recipe, thresholds = model.recipe, model.thresholds
    paragraphs = [
        "A seizure classifier exported by ictal. For research only.",
        f"Its inputs describe one channel's window of {recipe.window} samples at {recipe.sampling_rate:g} Hz, in uV"
        + (f", filtered to {recipe.band[0]:g} to {recipe.band[1]:g} Hz" if recipe.band else "")
        + f". They are the input set {recipe.inputs}, which ictal.model_inputs computes.",
        f"ictal smooths and pools the derivations' scores, and alarms from {thresholds.normal:.6g}.",
        inert(f"Model: {model.name}. {model.trained_on.description}"),
        inert(model.trained_on.credit),
    ]
    return "".join(f"{marker} {line}\n" for paragraph in paragraphs for line in textwrap.wrap(paragraph, 110))


def inert(text: str) -> str:
    """The model file's own words, less any character that could end or extend a comment, or drive a terminal."""
    return re.sub(r"[^\w .,;:()'/%+-]", " ", text)
