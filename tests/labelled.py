"""A fit whose names mean something to HTML, spreadsheets, LaTeX and Typst."""

import lineal as li

LABELS = ["<script>", "=1+1", "50% & $x_1$", "#let"]


def awkward_fit():
    data = li.dataset("mtcars")[["mpg", "wt", "hp", "am"]].set_axis(LABELS, axis=1)
    data["#let"] = data["#let"].map({0: "</td><script>alert(1)</script>", 1: r"$\nope$"})
    return li.lm("`<script>` ~ `=1+1` * `50% & $x_1$` + `#let`", data)
