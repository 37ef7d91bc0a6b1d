"""The library's messages, with their options spelt as the command line spells them."""

import ast
import re
import shlex

from lineal.cli.read_options import READ_OPTIONS

_FLAGS = {
    **{name: f"--{name}" for name in ("family", "link", "weights", "vcov", "cluster", "contrasts", "method", "theta")},
    **{name: f"--{name}" for name in ("by", "moderator", "stage", "serial", "bootstrap", "seed")},
    **{name: f"--{name}" for name in ("median", "categorical", "tests", "smd", "percent", "test", "given", "adjust")},
    **{name: f"--{name}" for name in ("subject", "within", "measure", "correction", "observed")},
    **{name: f"--{name}" for name in ("mu", "ratio", "alternative", "center", "level", "rows", "exact")},
    **{name: f"--{name}" for name in ("effect", "n", "power", "alpha", "term", "groups", "predictors", "df")},
    **{name: f"--{name}" for name in ("measurements", "correlation", "epsilon", "along", "simulations")},
    **{name: f"--{name}" for name in ("limits", "least", "factors", "components", "rotation")},
    **{name: f"--{name}" for name in ("m", "iterations", "formula", "exclude")},
    "methods": "--method",
    "scales": "--scale",
    "zero": "--zero",
    "equal_var": "--equal-var",
    "covariates": "--covariate",
    "variables": "--variable",
    "at": "--at",
}
_TEXT = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_VALUE = rf"\[(?:{_TEXT}|[^]'\"])*\]|\{{(?:{_TEXT}|[^}}'\"])*\}}|{_TEXT}|True|False|-?\d+(?:\.\d+)?"
_OPTION = re.compile(rf"(?<![^\s(])(?<!-[rs] )({'|'.join([*READ_OPTIONS, *_FLAGS])})=({_VALUE})?")
_PHRASES = {
    "Give li.imputed(data) as the data,": "Name that column with --imputed,",
    "Give it data.original for the values that were observed, or data.complete(1) to look at one imputation, whose "
    "tests would understate the uncertainty.": "Leave out --impute, or give the original file without --imputed.",
    "Load the columns that it needs with li.read(path, columns=[...]) or a Dask frame's compute(),": (
        "Give one file (if it is over 1 GB, set LINEAL_STREAM_BYTES above its size),"
    ),
    "glm(family='binomial')": "family='binomial'",
    "formula to repeated_anova.": "formula to the command 'lineal repeated'.",
    "or use cor_ar1": "or use ar1",
    "limits=(1, 5)": "limits=[1, 5]",
    "and look at plot('trace').": "with the command 'lineal impute', and look at its --checks.",
    "give li.survey df='design'": "add -s df=design",
    "Give it to li.survey": "Give it with -s",
    "use li.survey.": "use -s weights=COLUMN.",
    "use .where()": "use -s where=CONDITION",
    "na= in read": "na=",
    "pass it in na=.": "give it to na=.",
}


def in_shell_syntax(message: str) -> str:
    for phrase, replacement in _PHRASES.items():
        message = message.replace(phrase, replacement)
    return _OPTION.sub(_rewritten, message)


def _rewritten(match: re.Match[str]) -> str:
    name, written = match.groups()
    try:
        value = ast.literal_eval(written) if written else None
    except (ValueError, SyntaxError):
        return match[0]
    if name in _FLAGS and isinstance(value, dict):
        return " ".join(f"{_FLAGS[name]} {shlex.quote(f'{key}={_plain(each)}')}" for key, each in value.items())
    if name in _FLAGS:
        return _FLAGS[name] if value is None or value is True else f"{_FLAGS[name]} {shlex.quote(_plain(value))}"
    if isinstance(value, dict):
        return " ".join(f"-r {shlex.quote(f'{name}:{key}={_plain(each)}')}" for key, each in value.items())
    return f"-r {shlex.quote(f'{name}={_plain(value)}')}"


def _plain(value: object) -> str:
    if isinstance(value, list):
        has_comma = any("," in str(each) for each in value)
        return repr(value) if has_comma else ",".join(map(_plain, value))
    if isinstance(value, bool):
        return str(value).lower()
    if value is None or value is Ellipsis:
        return "" if value is None else "..."
    return str(value).replace("\t", "\\t")
