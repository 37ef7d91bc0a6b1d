"""Documents, opened by the programs that readers use. Each test is skipped where its program is missing."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import docx
import pytest
from labelled import LABELS, awkward_fit

import lineal as li

TUTORIAL = Path(__file__).parents[1] / "docs" / "tutorials" / "2-experiment.qmd"


def program(name):
    if path := shutil.which(name):
        return path
    return (pytest.fail if os.environ.get("LINEAL_TEST_DOCUMENTS") else pytest.skip)(f"{name} is not installed")


def run(name, *arguments, **options):
    done = subprocess.run([program(name), *arguments], capture_output=True, encoding="utf-8", check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def words(pdf):
    return " ".join(run("pdftotext", pdf, "-").split())


@pytest.fixture(scope="module")
def report():
    return li.report(awkward_fit())


def test_the_page_is_self_contained_and_fits_a_phone(report, tmp_path):
    browser = program("chromium")
    playwright = pytest.importorskip("playwright.sync_api")
    report.save(path := tmp_path / "a.html")
    events = []
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=browser).new_page(viewport={"width": 360, "height": 700})
        for kind in ("console", "pageerror", "dialog"):
            page.on(kind, lambda event: events.append(str(event)))
        page.on("request", lambda request: events.append(request.url))
        page.goto(path.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert page.evaluate("document.images.length > 2 && [...document.images].every(i => i.naturalWidth > 0)")
        assert all(label in page.inner_text("body") for label in LABELS)
    assert events == [path.as_uri()]


def test_word_opens_in_libreoffice(report, tmp_path):
    report.save(tmp_path / "a.docx")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    run("soffice", profile, "--headless", "--convert-to", "pdf", "a.docx", cwd=tmp_path)
    assert all(label in words(tmp_path / "a.pdf") for label in LABELS)


def test_the_pdf_keeps_labels_as_text(report, tmp_path):
    report.save(tmp_path / "a.pdf")
    assert all(label in words(tmp_path / "a.pdf") for label in LABELS)


def test_a_tutorial_renders_in_quarto(tmp_path):
    pytest.importorskip("ipykernel")
    shutil.copy(TUTORIAL, tmp_path / "a.qmd")
    shutil.copytree(TUTORIAL.parent / "data", tmp_path / "data")
    settings = os.environ | {"QUARTO_PYTHON": sys.executable}
    run("quarto", "render", "a.qmd", "--to", "html,docx,typst", "--no-execute-daemon", cwd=tmp_path, env=settings)
    page, word = (tmp_path / "a.html").read_text("utf-8"), docx.Document(tmp_path / "a.docx")
    assert ("<table" in page, "<img" in page) == (True, True)
    assert (len(word.tables) > 3, len(word.inline_shapes) > 0) == (True, True)
    assert "p < .001" in words(tmp_path / "a.pdf")


def test_the_tex_report_compiles_and_keeps_labels_as_text(report, tmp_path):
    report.save(tmp_path / "a.tex")
    run("pdflatex", "-interaction=nonstopmode", "-halt-on-error", "a.tex", cwd=tmp_path, errors="replace")
    assert all(label in words(tmp_path / "a.pdf") for label in LABELS)
