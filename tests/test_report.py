import csv
import html
import io
import re
from pathlib import Path

import docx
import numpy as np
import pytest
from labelled import LABELS, awkward_fit

import lineal as li


@pytest.fixture(scope="module")
def cars():
    return li.dataset("mtcars")


def test_a_table_sets_kinds_of_model_side_by_side(cars):
    fits = li.lm("mpg ~ wt", cars), li.gls("mpg ~ wt + hp", cars, variance=li.var_power())
    rows = {row[0]: row[1:] for row in csv.reader(io.StringIO(li.table(*fits, digits=3, stars=False).to_csv()))}
    errors = fits[1].tidy().set_index("term")["std_error"]
    assert rows["hp"] == ["", "", f"{fits[1].coef['hp']:.3f}", f"({errors['hp']:.3f})"]
    assert rows["N"][0] == "32"


def test_a_table_gives_odds_ratios_and_labels(cars):
    fit = li.glm("am ~ wt", cars, family="binomial")
    text = li.table(fit, exponentiate=True, labels={"wt": "Weight"}, digits=4).to_text()
    assert re.search(rf"Weight +{np.exp(fit.coef['wt']):.4f}", text)


def test_the_paragraph_has_the_fits_numbers_and_hides_no_failed_check():
    fit = li.lm("bdi ~ epiNeur * stateanx", li.dataset("epi_bfi"))
    text = " ".join(li.report(fit).to_text().split())
    assert f"F(1, 227) = {fit.tidy()['statistic'].iloc[-1] ** 2:.2f}" in text
    assert "concerns about constant variance" in text
    assert not re.search(r"\bcaus", text)


def test_the_paragraph_gives_no_direction_to_a_difference_that_is_not_significant(cars):
    text = " ".join(li.report(li.lm("mpg ~ wt * hp + factor(am)", cars)).to_markdown().split())
    assert "did not differ significantly between am = 1 (18.99) and am = 0 (18.86, the reference)" in text
    assert "at hp = 146.69 (the mean)" in text


def test_the_paragraph_says_when_comparisons_are_not_adjusted(cars):
    text = " ".join(li.report(li.lm("gear ~ factor(am) * factor(vs)", cars)).to_markdown().split())
    assert "Without adjustment, both of the comparisons were significant" in text


@pytest.mark.parametrize(
    ("make", "parts"),
    [
        (lambda d: li.lm("y ~ a + m", d, weights="w", vcov="HC3"), ["dropped", "Tukey", "HC3", "Type II"]),
        (lambda d: li.glm("I(y > mean(y)) ~ x + z", d, family="binomial"), ["OR", "ROC"]),
        (
            lambda d: li.gls("I(y + 3 * x * (a == 'top')) ~ x * a", d, variance=li.var_ident("a")),
            ["slope of x", "Type II"],
        ),
    ],
)
def test_the_analysis_suits_the_model(d, make, parts):
    text = li.report(make(d)).to_text()
    assert [part for part in [*parts, "import lineal"] if part not in text] == []
    assert "Not shown" not in text


def test_labels_stay_text(tmp_path):
    report = li.report(awkward_fit())
    page = report.to_html()
    assert "<script>" not in page
    report.save(tmp_path / "a.docx")
    cells = " ".join(cell.text for table in docx.Document(tmp_path / "a.docx").tables for cell in table._cells)
    assert all(html.escape(label) in page and label in cells for label in LABELS)


def test_labels_stay_text_in_spreadsheets_and_latex():
    table = li.table(awkward_fit())
    assert "'=1+1" in [row[0] for row in csv.reader(io.StringIO(table.to_csv()))]
    assert r"50\% \& \$x\_1\$" in table.to_latex()


def test_labels_stay_text_in_plots():
    figure = li.effects(awkward_fit(), LABELS[2]).plot()
    assert (figure.axes[0].get_xlabel(), figure.axes[0].xaxis.label.get_parse_math()) == (LABELS[2], False)


def test_a_failed_write_leaves_the_file_as_it_was(cars, tmp_path, monkeypatch):
    def full_disk(path, content):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    (target := tmp_path / "a.html").write_text("before")
    monkeypatch.setattr(Path, "write_bytes", full_disk)
    with pytest.raises(li.LinealError, match="No space"):
        li.report("Prose", cars, to=target)
    assert ([path.name for path in tmp_path.iterdir()], target.read_text()) == (["a.html"], "before")


def test_a_word_caption_is_one_paragraph_that_stays_with_its_table(tmp_path):
    cars = li.dataset("mtcars").head(2)[["mpg", "wt"]]
    li.report((cars, "Cars", "A note."), to=tmp_path / "a.docx")
    caption, note = docx.Document(tmp_path / "a.docx").paragraphs[-2:]
    assert (caption.text.replace("\u00a0", " "), note.text) == ("Table 1\nCars", "Note. A note.")
    assert caption.style.paragraph_format.keep_with_next
    assert (caption.runs[0].bold, caption.runs[0].italic, caption.style.font.italic) == (True, False, True)
