"""The kinds of analysis, a file for each area."""

from kinds import (
    classical,
    correlated,
    describe,
    diagnostics,
    effects,
    glmer,
    inference,
    intervals,
    lmer,
    margins,
    models,
    planning,
    repeated,
    selection,
    structural,
)

__all__ = [
    "classical",
    "correlated",
    "describe",
    "diagnostics",
    "effects",
    "glmer",
    "inference",
    "intervals",
    "lmer",
    "margins",
    "models",
    "planning",
    "repeated",
    "selection",
    "structural",
]
