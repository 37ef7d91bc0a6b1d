"""The manual: its tutorials run, and the names and links in it exist."""

import inspect
import re
import runpy
import shutil
import tomllib
from pathlib import Path

import pytest
from studies import assert_tutorial_as_r

import lineal as li
from lineal.data.datasets import catalogue
from lineal.formula.functions import FUNCTIONS

DOCS = Path(__file__).parents[1] / "docs"
TUTORIALS = sorted(DOCS.glob("tutorials/*.qmd"))
PAGES = [*sorted(DOCS.glob("*.md")), *TUTORIALS]

CELL_OR_INLINE = re.compile(r"^```\{python\}\n(.*?)^```|`\{python\} ([^`]+)`", re.DOTALL | re.MULTILINE)
FENCED = re.compile(r"^```.*?^```", re.DOTALL | re.MULTILINE)


def text_of(page):
    return page.read_text(encoding="utf-8")


def anchors_of(page):
    headings = re.findall(r"^#+ (.+)", FENCED.sub("", text_of(page)), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_there_are_five_tutorials():
    names = ["1-questionnaire", "2-experiment", "3-grouped-data", "4-regression", "5-prediction"]
    assert [tutorial.stem for tutorial in TUTORIALS] == names


@pytest.mark.parametrize("tutorial", TUTORIALS, ids=lambda path: path.stem)
def test_tutorial_runs(tutorial, tmp_path, monkeypatch):
    pieces = [cell or inline for cell, inline in CELL_OR_INLINE.findall(text_of(tutorial))]
    assert pieces
    script = tmp_path / "tutorial.py"
    script.write_text("\n".join(pieces), encoding="utf-8")
    shutil.copytree(tutorial.parent / "data", tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    assert_tutorial_as_r(tutorial.stem, runpy.run_path(str(script)))


def test_reference_has_every_public_name():
    mentioned = set(re.findall(r"\bli\.(\w+)", text_of(DOCS / "reference.md")))
    assert set(li.__all__) - mentioned == set()


def test_reference_has_every_formula_function():
    mentioned = set(re.findall(r"`([\w.]+)`", text_of(DOCS / "reference.md")))
    assert {name for name in FUNCTIONS if not re.fullmatch("a?(sin|cos|tan)h?", name)} - mentioned == set()


def test_reference_shows_only_real_options():
    for name, arguments in re.findall(r"`li\.(\w+)\(([^`]*)\)`", text_of(DOCS / "reference.md")):
        assert set(re.findall(r"(\w+)=", arguments)) <= set(inspect.signature(getattr(li, name)).parameters), name


def test_reading_has_every_option():
    mentioned = set(re.findall(r"`(\w+)=", text_of(DOCS / "reading.md")))
    assert set(inspect.signature(li.read).parameters) - mentioned == {"path"}


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.stem)
def test_names_exist(page):
    assert [name for name in re.findall(r"\bli\.(\w+)", text_of(page)) if not hasattr(li, name)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.stem)
def test_links_resolve(page):
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", FENCED.sub("", text_of(page))):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(link)
    assert broken == []


def test_the_metadata_states_each_data_sets_licence():
    spdx = {"MIT": "MIT", "GPL (>= 2)": "GPL-2.0-or-later", "GPL-2 | GPL-3": "(GPL-2.0-only OR GPL-3.0-only)"}
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))["project"]
    assert set(project["license"].split(" AND ")) == {spdx[entry["licence"]] for entry in catalogue().values()}
