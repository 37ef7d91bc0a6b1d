"""Any text gives a result or a LinealError. Each parser is fuzzed in a process with capped time and memory.

LINEAL_FUZZ sets the number of random texts for each parser, and LINEAL_FUZZ_SEED their seed. Run as a program,
`python tests/test_fuzzing.py [PARSER ...]`, this also lists the slow cases.
"""

import os
import random
import re
import subprocess
import sys
import tempfile
import time
import traceback
import warnings
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

import lineal as li
from lineal.formula.functions import FUNCTIONS

COUNT, SEED = int(os.environ.get("LINEAL_FUZZ", "200")), int(os.environ.get("LINEAL_FUZZ_SEED", "1"))
PARSERS = ("formula", "mixed", "repeated", "subset", "zero", "sem", "groups", "table")
MOST_BYTES, SLOW_SECONDS = 4 * 2**30, 2

ODD = ["\0", "\n", "\r", "\t", "\\", "\ufeff", "\u2028", "\xa0", "é", "²", "٣", "−", "\U0001f600", "`", '"', "'", "#"]
NUMBERS = ["0", "1", "2", "3", "-1", "0.5", "30", "1e5", "1e-320", "1e308", "1e999", "2L", "NA", "Inf", "NaN"]
COLUMNS = ["x", "z", "k", "g", "flag", "day", "holes", "same", "rank", "y"]
VALUES = [*NUMBERS, "TRUE", "F", "NULL", '"a"', '""', '"2024-01-05"', "c(1, 2)", 'c("a", "b")', "1:3", "pi", "sum"]
OPERATORS = ["+", "-", "*", "/", ":", "^", "%in%", "%%", "%/%", "==", "<", ">=", "&", "|"]
FORMULAS = [
    "y ~ x * g + log(z) - 1",
    "log(z) ~ poly(x, 2) + factor(k) + offset(z / 2)",
    "cbind(y, z) ~ (x + g + flag)^2",
    "y ~ ns(x, df = 3) + relevel(g, ref = 'b') + I(day > \"2024-01-09\")",
    "y ~ cut(z, c(0, 2, Inf)) / scale(x) + C(g, sum) + `holes`",
    "y ~ . - same - day",
]
MODELS = [
    "z ~ a*x; y ~ b*z + x; ab := a*b",
    "f =~ y + x + z + v\nx ~~ z # a comment",
    "f =~ NA*y + l*x + l*z; f ~~ 1*f; f ~ k + flag",
    "y ~ p*x + q*z + x:z\ny ~ 1\np == q",
    "z ~ x; y ~ 0.5*z +\n label('c')*v; d := exp(c) / 2",
]
MIXED = [
    "y ~ x + (1 | g)",
    "y ~ x * flag + (x || id) + (1 | k)",
    "y ~ z + (0 + x | g:flag) + (1 | id/flag)",
    "log(z) ~ (1 + factor(flag) | id) + offset(x)",
]
REPEATED = ["y ~ g + Error(id/k)", "y ~ g * k + Error(id / (k))", "cbind(y, x, v) ~ g", "log(z) ~ Error(`id`/k)"]
GROUP_MODELS = [
    "f =~ y + c(a, b)*x + c(1, NA)*z",
    "y ~ c(a, a)*x + c(b, 0)*z; y ~ c(0, NA)*1; d := a - b",
    "f =~ y + x + v; f ~~ c(1, NA)*f; x ~ c(i, i)*1",
]
SEM_TOKENS = ["~", "~~", "=~", ":=", "==", "<", "|", "+", "*", ":", "-", "(", ")", ";", "\n", "!", "a", "f", "v"]
TABLES = [
    "a,b,c\n1,2.5,x\n3,NA,y\n4,1e3,z\n",
    'Title\n\nid;score;when\n1;"1.234,5";31.12.2024\n2;7,25;01.02.2025\nTotal;;\n',
    "x y\nr1 1 2\nr2 3 4\nr3 5 .\n",
    '# note\nname\tshare\tok\n"Lee, A"\t12%\tTRUE\n"two\nlines"\t$1,200\tFALSE\n',
    "sep=|\r\na|b\r\n2024-01-05 10:00|1\r\n2024-01-06T11:00:00Z|-99\r\n",
    "name      age\nAnn Lee    31\nBo          4\n",
]
SEPARATORS = [",", ";", "\t", "|", " ", "  ", ", "]
CELLS = [
    *["", "", "a", "b c", "NA", ".", "-", "TRUE", "007", "1,5", "1,234.5", "1.234,5", "12%", "$3", "(4)", "9" * 25],
    *['"q"', '"a,b"', '""', '"1"', "2024-01-05", "31/12/2024", "01/02/03", "0000-00-00", "9999-12-31", "10:30"],
    *["2024-01-05T10:00:00+02:00", "2024-02-30", "0x1F", "Total", *NUMBERS],
]


def sample():
    rng, n = np.random.default_rng(0), 24
    common = rng.normal(size=n)
    numeric = {name: common + rng.normal(size=n) for name in "xyv"}
    return pd.DataFrame(numeric).assign(
        z=np.exp(common / 2 + rng.normal(size=n) / 3),
        k=np.arange(n) % 4,
        g=np.repeat(list("abc"), n // 3),
        flag=rng.random(n) < 0.5,
        day=pd.date_range("2024-01-01", periods=n),
        holes=np.where(np.arange(n) % 5, rng.normal(size=n), np.nan),
        same=1.0,
        id=np.arange(n) // 4 * 10,
        rank=pd.Categorical(rng.choice(["low", "high"], n), ["low", "mid", "high"], ordered=True),
    )


def soup(rng, tokens):
    return rng.choice(["", " "]).join(rng.choices(tokens, k=rng.randint(0, 12)))


def mutated(rng, text, tokens):
    pieces = re.findall(r"\w+|\W", text)
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(pieces) + 1)
        span = slice(start, start + rng.choice([0, 1, 1, 4]))
        pieces[span] = rng.choice([[], [rng.choice(tokens)], [rng.choice(tokens)], pieces[span] * rng.choice([2, 40])])
    return "".join(pieces)


def expression(rng, depth, leaves=COLUMNS):
    """Grammatical, so that it gets past the parser to the functions."""
    chance = rng.random()
    if depth == 0 or chance < 0.15:
        return rng.choice(leaves if rng.random() < 0.7 else VALUES)
    if chance < 0.35:
        return f"({expression(rng, depth - 1, leaves)} {rng.choice(OPERATORS)} {expression(rng, depth - 1, leaves)})"
    name = rng.choice(sorted(FUNCTIONS))
    arguments = [expression(rng, depth - 1, leaves)]
    for parameter in FUNCTIONS[name].parameters[1:]:
        if rng.random() < 0.5:
            value = rng.choice(VALUES) if rng.random() < 0.7 else expression(rng, depth - 1, leaves)
            arguments.append(value if parameter == "..." else f"{parameter} = {value}")
    return f"{name}({', '.join(arguments)})"


def random_formula(rng):
    tokens = [*COLUMNS, *VALUES, *OPERATORS, *ODD, *"~(),.=!", "log(", "poly(", "I("]
    match rng.randrange(6):
        case 0:
            return rng.choice(["", "y ~ "]) + soup(rng, tokens)
        case 1:
            return mutated(rng, rng.choice(FORMULAS), tokens)
        case 2:
            return f"{expression(rng, 2)} ~ x"
    return "y ~ " + rng.choice("+*:/").join(expression(rng, rng.randint(1, 3)) for _ in range(rng.choice([1, 1, 2])))


def random_right_side(rng):
    return "~" + random_formula(rng).partition("~")[2]


def random_mixed(rng):
    tokens = [*COLUMNS, *NUMBERS, *OPERATORS, *ODD, *"~()|()|.", "id", "||", "(1 |"]
    if rng.random() < 0.5:
        return mutated(rng, rng.choice(MIXED), tokens)
    effects = rng.choice(["1", "0", "x", "0 + g", ".", "(1 | k)", expression(rng, 2)])
    groups = rng.choice(":/+*").join(rng.choice(["id", "g", "k", expression(rng, 1)]) for _ in range(rng.randint(1, 2)))
    return f"y ~ x {rng.choice('+++++-*:')} ({effects} {rng.choice(['|', '||'])} {groups})"


def random_repeated(rng):
    tokens = [*COLUMNS, *NUMBERS, *OPERATORS, *ODD, *"~(),.", "id", "Error("]
    if rng.random() < 0.7:
        return mutated(rng, rng.choice(REPEATED), tokens)
    return f"y ~ {expression(rng, 1)} + Error({rng.choice(['id', expression(rng, 1)])}/{expression(rng, 1, ['k'])})"


def random_condition(rng):
    tokens = [*COLUMNS, *VALUES, *OPERATORS, *ODD, *"(),!~"]
    return mutated(rng, 'x > 0 & !(g %in% c("a"))', tokens) if rng.random() < 0.5 else expression(rng, 2)


def random_group_model(rng):
    return mutated(rng, rng.choice(GROUP_MODELS), [*SEM_TOKENS, *COLUMNS, *NUMBERS, *ODD, *",,,", "c(", "c"])


def random_model(rng):
    tokens = [*SEM_TOKENS * 2, *COLUMNS, *NUMBERS, *ODD]
    match rng.randrange(5):
        case 0:
            return soup(rng, tokens)
        case 1:
            return mutated(rng, rng.choice(MODELS), tokens)
        case 2:
            return f"{MODELS[0]}; d := {expression(rng, 2, ['a', 'b', 'ab'])}"
    names = [*"xyzvkf" * 4, *COLUMNS, "h", "x:z", "1"]
    modifiers = [""] * 30 + [f"{value}*" for value in (*"aaabbb", *NUMBERS)]
    lines = [
        f"{rng.choice(names)} {rng.choice(['~', '~', '~~'])} " if rng.random() < 0.8 else f"{rng.choice('fh')} =~ "
        for _ in range(rng.randint(1, 3))
    ]
    rights = (" + ".join(rng.choice(modifiers) + name for name in rng.sample(names, rng.randint(1, 3))) for _ in lines)
    ending = rng.choice([""] * 6 + ["; a == b", "; a == 0", "; d := a / b"])
    return "\n".join(map(str.__add__, lines, rights)) + ending


def random_table(rng):
    tokens = [*CELLS, *SEPARATORS * 3, *ODD, *"\n" * 12]
    match rng.randrange(3):
        case 0:
            return soup(rng, tokens)
        case 1:
            return mutated(rng, rng.choice(TABLES), tokens)
    columns = [rng.sample(CELLS, rng.choice([1, 2, 3])) for _ in range(rng.randint(1, 4))]
    rows = [[rng.choice(cells) for cells in columns] for _ in range(rng.randint(0, 6))]
    header = [rng.choices(["a", "b", "c", "d", "", "1"], k=len(columns) - (rng.random() < 0.2))] * rng.randint(0, 1)
    return rng.choice(["\n", "\r\n", "\r", "\n\n"]).join(map(rng.choice(SEPARATORS).join, header + rows))


def extreme_formulas(size):
    for opening, closing in (("(", ")"), ("log(", ")"), ("-", ""), ("!", ""), ("x^", ""), ("(", "")):
        yield f"y ~ {opening * size}x{closing * size}"
    for repeated in ("+x", ":x", "*x", "/x", " ", "x", "`", "\\", '"\\'):
        yield f"y ~ x{repeated * size}"
    yield f"y ~ I(x{'+x' * size})"
    yield f"y ~ poly(x{',1' * size})"
    yield f"y ~ I(x * {'9' * size})"
    yield "y ~ " + "*".join(f"I(x + {i})" for i in range(size))
    yield "y ~ " + ":".join(f"cut(x + {i}, 20)" for i in range(12))
    yield "y ~ " + ":".join(f"poly(x + {i}, 9)" for i in range(12))
    yield "y ~ (x + z + g)^1e300"
    yield from ("y ~ scale(x, center = 1e308)", "y ~ factor(1:9e6)", "y ~ ns(1:9e6, df = 400)")


def extreme_mixed(size):
    yield "y ~ x" + " + (1 | g)" * size
    yield f"y ~ (1 | g{'/k' * size})"
    yield f"y ~ (1 | g{':(g/k)' * 40})"
    yield f"y ~ {'(1 | ' * size}g{')' * size}"
    yield f"y ~ ({' + '.join(f'I(x + {i})' for i in range(size))} || g)"


def extreme_group_models(size):
    yield f"y ~ c(a{', a' * size})*x"
    yield f"y ~ {'c(' * size}a{')' * size}*x"


def extreme_models(size):
    for repeated in ("+x", "*x", ":x", "\n+x", "\n", ";", "~", "`", "'", ";y~x"):
        yield f"y ~ x{repeated * size}"
    yield f"y ~ {'(' * size}1{')' * size}*x"
    yield f"y{'+y' * size} ~ x{'+x' * size}"
    yield "y ~ d0*x\n" + "\n".join(f"d{i + 1} := d{i} + d{i}" for i in range(size // 4))
    yield "y ~ d0*x\n" + "\n".join(f"d{i + 1} := d{i}" for i in reversed(range(size // 4)))
    yield "f0 =~ x + y + z\n" + "\n".join(f"f{i + 1} =~ f{i}" for i in range(size // 4))
    yield "\n".join(f"f{i} =~ x + y" for i in range(size // 4))
    yield from ("y ~ a*x; b := c; c := b", "y ~ a*x; b := log(a - a)", "f =~ 1e-320*x + y + z")


def extreme_tables(size):
    for repeated in (",", "\n", '"', " ", "9", "#\n", "1,", '"a\n', "a \t;,|\n"):
        yield repeated * size
        yield f"a,b\n1,2\n{repeated * size}\n3,4\n"
    yield "\n".join("1," * i for i in range(int(size**0.5)))
    yield "a\n" + "1e308\n" * 6


def fuzz(name, folder):
    """Print each failure and each slow case, and return the count of failures."""
    data, path = sample(), Path(folder, "table.txt")

    def read(text):
        path.write_bytes(text.encode(rng.choice(["utf-8"] * 8 + ["utf-16", "cp1252"]), "replace"))
        return li.read(path)

    run, draw, extremes = {
        "formula": (lambda text: str(li.lm(text, data)), random_formula, extreme_formulas),
        "mixed": (lambda text: str(li.lmer(text, data)), random_mixed, extreme_mixed),
        "repeated": (lambda text: str(li.repeated_anova(text, data)), random_repeated, lambda _: []),
        "subset": (lambda text: str(li.lm("y ~ x", data, subset=text)), random_condition, lambda _: []),
        "zero": (lambda text: str(li.glm("k ~ x", data, family="poisson", zero=text)), random_right_side, lambda _: []),
        "groups": (lambda text: str(li.sem(text, data, group="flag")), random_group_model, extreme_group_models),
        "sem": (lambda text: str(li.sem(text, data)), random_model, extreme_models),
        "table": (read, random_table, extreme_tables),
    }[name]
    rng, outcomes = random.Random(SEED), Counter()
    for text in [*extremes(min(6 * COUNT, 20_000)), *(draw(rng) for _ in range(COUNT))]:
        start = time.process_time()
        try:
            run(text)
            outcomes["results"] += 1
        except li.LinealError:
            outcomes["refusals"] += 1
        except Exception as error:
            outcomes["failures"] += 1
            place = [frame for frame in traceback.extract_tb(error.__traceback__) if "lineal" in frame.filename][-1]
            print(f"{Path(place.filename).name}:{place.lineno} {error!r:.100} from {text!r:.200}", flush=True)
        if (seconds := time.process_time() - start) > SLOW_SECONDS:
            print(f"slow, {seconds:.1f} s: {text!r:.200}", flush=True)
    print(name, dict(outcomes))
    return outcomes["failures"]


def cap_resources():
    with suppress(ImportError, ValueError):  # Windows has no caps, and macOS refuses the one on memory.
        import resource

        resource.setrlimit(resource.RLIMIT_CPU, (120 + COUNT // 10,) * 2)
        resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES,) * 2)


def test_any_text_gives_a_result_or_a_lineal_error():
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "PYTHONUTF8": "1"}
    done = subprocess.run([sys.executable, __file__], capture_output=True, encoding="utf-8", env=one_thread)
    assert done.returncode == 0, done.stdout + done.stderr


if __name__ == "__main__":
    cap_resources()
    warnings.simplefilter("ignore", li.LinealWarning)
    warnings.simplefilter("error", RuntimeWarning)
    with tempfile.TemporaryDirectory() as scratch:
        failures = sum(fuzz(name, scratch) for name in sys.argv[1:] or PARSERS)
    sys.exit(failures > 0)
