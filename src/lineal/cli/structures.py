"""The options that make a model a gls, such as --correlation "ar1(week | id)" and --variance "ident(week)"."""

import re
from typing import Any

import lineal as li

_VARIANCE = re.compile(r"\s*(?:var_)?(power|exp|ident)\((.*)\)\s*", re.DOTALL)
_CORRELATION = re.compile(r"\s*(?:cor_)?(ar1|unstructured)\((.*)\)\s*", re.DOTALL)


def asks_for_gls(options: dict[str, Any]) -> bool:
    return "correlation" in options or bool(_VARIANCE.fullmatch(options.get("variance", "")))


def gls_options(options: dict[str, Any]) -> dict[str, Any]:
    """Return the options with the objects that `gls` takes in place of their texts."""
    made = {}
    if "correlation" in options:
        match = _CORRELATION.fullmatch(options["correlation"])
        if match is None:
            raise li.LinealError('--correlation takes "ar1(time | id)" or "unstructured(time | id)", in quotes.')
        made["correlation"] = getattr(li, f"cor_{match[1]}")(match[2])
    if "variance" in options:
        match = _VARIANCE.fullmatch(options["variance"])
        if match is None or (match[1] == "ident" and not match[2].strip()):
            raise li.LinealError('For a gls, --variance takes "ident(group)", "power(x)" or "exp(x)", in quotes.')
        made["variance"] = getattr(li, f"var_{match[1]}")(match[2].strip() or None)
    return options | made
