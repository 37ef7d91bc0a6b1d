"""A copy editor's rules, held against every kind of result and plot, and the findings that a report must state."""

import html
import inspect
import re
from itertools import pairwise

import docx
import gallery
import numpy as np
import pytest
from docx.enum.section import WD_ORIENT
from docx.oxml.ns import qn
from matplotlib.text import Text

import lineal as li
from lineal.display.blocks import Picture
from lineal.display.page import FIGURE_INCHES

FAULTS = {
    "console output": r"\de[-+]\d|Pr\(>|=~|~~|Sum Sq|Std\. Error|\b(NaN|nan|Inf|inf|NA|None)\b|<2e|\. p < \.1\b",
    "a hyphen for a minus": r"(^|[\s(\[])-\.?\d",
    "a negative zero": r"−0?\.0+(?!\d)",
    "a name for a label": r"\bq\d+",
    "a leading zero in a p-value": r"\bp [=<] 0\.",
    "a doubled space or stop": r"\S  \S|[^.]\.\.(?!\.)| [,.](?!\d)",
}


def plain(text):
    return text.replace("\u00a0", " ").replace("\u2060", "")


def in_word(tmp_path, *items):
    li.report(*items, to=tmp_path / "paper.docx")
    return docx.Document(tmp_path / "paper.docx")


def paragraphs(document):
    """The paragraphs of the text and of the tables, without any code."""
    in_tables = [p for table in document.tables for cell in table._cells for p in cell.paragraphs]
    return [p for p in [*document.paragraphs, *in_tables] if p.style.name != "Code"]


def faults_in(lines):
    return [(fault, line) for line in lines for fault, pattern in FAULTS.items() if re.search(pattern, plain(line))]


def assert_fit_to_print(document):
    found = paragraphs(document)
    assert faults_in(p.text for p in found) == []
    upright = "|".join(run.text for p in found for run in p.runs if not (run.italic or p.style.font.italic))
    assert re.findall(r"(?:^|[\s|(])(?:p|t|F|M|SD|SE|b|r|N)\s[<=>]", upright) == []
    first_lines = [plain(p.text).partition("\n")[0] for p in document.paragraphs]
    numbers = [line for line in first_lines if re.fullmatch(r"(Table|Figure)\sA?\d+( \(continued\))?", line)]
    assert len(set(numbers)) == len(document.tables) + len(document.inline_shapes)
    assert min((run.font.size.pt for p in found for run in p.runs if run.font.size), default=9) >= 8
    for table in document.tables:
        assert table.rows[0]._tr.trPr.find(qn("w:tblHeader")) is not None


def assert_fit_to_draw(figure):
    assert all(figure.get_size_inches() <= [limit + 1e-9 for limit in FIGURE_INCHES])
    figure.draw_without_rendering()
    assert faults_in(text.get_text() for text in figure.findobj(Text) if text.get_visible()) == []
    for axes in figure.axes:
        for label in (axes.xaxis.label, axes.yaxis.label):
            if label.get_text() and axes.axison:
                assert all(figure.bbox.padded(1).contains(*corner) for corner in label.get_window_extent().corners())
        names = [text for text in axes.get_xticklabels() if re.search(r"[a-z]", text.get_text())]
        boxes = [text.get_window_extent() for text in names if not text.get_rotation()]
        assert all(right.x0 - left.x1 > figure.dpi / 16 for left, right in pairwise(boxes))


def test_the_gallery_has_every_function_that_gives_a_result():
    others = {"LinealError", "LinealWarning", "dataset", "dummy_code", "read", "markup", "report", "newey_west"}
    used = set(re.findall(r"li\.(\w+)", inspect.getsource(gallery)))
    assert {name for name in li.__all__ if not name.startswith("var_")} - others - used == set()


@pytest.mark.parametrize("name", gallery.RESULTS)
def test_every_result_is_fit_to_print(name, tmp_path):
    result = gallery.made(gallery.RESULTS[name])
    assert_fit_to_print(in_word(tmp_path, result.apa(), result))
    assert isinstance(result.apa(), str)
    with pytest.raises(li.LinealError, match="no such thing"):
        result.apa("no such thing")
    if hasattr(result, "plot"):
        assert_fit_to_draw(result.plot())


@pytest.mark.parametrize("name", gallery.OTHER_PLOTS)
def test_every_other_plot_is_fit_to_print(name):
    assert_fit_to_draw(gallery.made(gallery.OTHER_PLOTS[name]))


@pytest.mark.parametrize("name", gallery.ANALYSED)
def test_every_analysis_is_fit_to_print_and_leads_with_its_results(name, tmp_path):
    fit = gallery.made(gallery.ANALYSED[name])
    document = in_word(tmp_path, fit)
    assert_fit_to_print(document)
    for block in li.report(fit).blocks():
        if isinstance(block, Picture):
            assert_fit_to_draw(block.figure)
    headings = [p.text for p in document.paragraphs if p.style.name == "Heading 2"]
    assert headings[:3] == ["Results", "Tables and Figures", "Appendix: Checks"]
    assert "to='paper.docx'" in "".join(p.text for p in document.paragraphs)


def test_the_names_of_two_thresholds_do_not_read_as_one():
    figure = gallery.made(gallery.RESULTS["check of an ordinal model"]).plot()
    figure.draw_without_rendering()
    left, right = (text.get_window_extent() for text in figure.axes[0].get_xticklabels())
    assert right.x0 - left.x1 > figure.dpi / 5


def results_section(fit):
    text = plain(re.sub("<.*?>", "", li.report(fit).to_html()))
    return html.unescape(text[text.index("Results") : text.index("Tables and Figures")])


def test_a_logistic_report_names_the_event_and_the_reference():
    """Yes is the first level of both, so the model is of not being light, for mothers who did not smoke."""
    text = results_section(gallery.logistic())
    assert "Low weight was No (rather than Yes) from Smoked, Race, and" in text
    assert "for Smoked = No (0.75) than for Smoked = Yes (0.50, the reference)" in text


def test_main_effects_are_told_only_when_the_interaction_is_null():
    null = results_section(gallery.ANALYSED["null interaction"]())
    assert ("Johnson-Neyman" in null, null.count("p <") + null.count("p =")) == (False, 4)
    slopes = li.simple_slopes(gallery.moderated(), "q2", by="q3").tidy()["estimate"]
    assert all(f"b = −{-slope:.2f}" in results_section(gallery.moderated()) for slope in slopes)


def test_each_analysis_in_a_document_refers_to_its_own_tables():
    text = plain(li.report(li.report(gallery.moderated()), li.report(gallery.moderated())).to_markdown())
    first, second = re.findall(r"The model was significant.*?\(see Table (\d+)\)", text)
    assert int(first) < int(second)


def test_apa_keeps_its_italics_wherever_they_can_be_shown():
    words = li.lm("mpg ~ wt", li.dataset("mtcars")).apa("wt")
    assert words.startswith("b = −5.34, SE = 0.56")
    assert "<i>SE</i>" in words._repr_html_()
    assert "*SE*" in words._repr_markdown_()
    assert "<i>SE</i>" in li.report("The slope was " + words).to_html()


def test_only_markup_reads_asterisks():
    assert "a *b* c" in li.report("a *b* c").to_html()
    page = li.report(li.markup("a *b* **c** \\* {}", "*<d>*")).to_html()
    assert "a <i>b</i> <b>c</b> * *&lt;d&gt;*" in page


def test_a_wide_table_is_turned_to_landscape(tmp_path):
    document = in_word(tmp_path, "Before.", gallery.RESULTS["table wide"](), "After.")
    assert [section.orientation == WD_ORIENT.LANDSCAPE for section in document.sections] == [False, True, False]


def test_a_tex_report_is_a_whole_document_with_its_figures_beside_it(tmp_path):
    li.report(gallery.moderated(), to=tmp_path / "my paper.tex")
    source = (tmp_path / "my paper.tex").read_text("utf-8")
    files = re.findall(r"includegraphics[^{]*\{(.*?)\}", source)
    assert source.startswith("\\documentclass")
    assert {(tmp_path / name).read_bytes()[:4] for name in files} == {b"%PDF"}


def test_moderators_are_named_by_their_distance_from_the_mean():
    legend = li.effects(gallery.moderated(), "q2", by="q3").plot().legends[0]
    assert [text.get_text().split(" (")[0] for text in legend.get_texts()] == ["−1 SD", "Mean", "+1 SD"]


def test_a_histogram_of_whole_numbers_has_equally_many_in_each_bar():
    bars = li.describe(li.dataset("epi_bfi"), "bfext").plot().axes[0].patches
    edges = bars[0].get_data().edges
    assert (set(edges % 1), len(set(np.diff(edges)))) == ({0.5}, 1)
    assert len(li.describe(li.dataset("mtcars"), "wt").plot(bins=7).axes[0].patches[0].get_data().values) == 7


def test_a_factor_that_stands_for_the_intercept_is_tested_for_differences():
    cars = li.dataset("mpg")
    assert li.anova(li.lm("cty ~ drv", cars), type=2).apa("drv") in results_section(li.lm("cty ~ 0 + drv", cars))


def test_means_that_an_empty_cell_leaves_unknown_are_not_told():
    text = results_section(gallery.made(lambda: li.lm("hwy ~ drv * factor(cyl > 4)", li.dataset("mpg"))))
    assert "cannot all be estimated" in text
    assert re.findall("—|NaN|see below", text) == []


def test_counts_of_successes_are_told_as_odds():
    fit = li.glm("cbind(q7, 6 - q7) ~ q6", gallery.births(), family="binomial")
    assert "predicted the probability of a success (Visits)" in results_section(fit)
    assert "in the odds of a success" in results_section(fit)
    assert "The event is a success." in fit.to_markdown()


def test_markup_gives_the_numbers_of_tables_and_figures():
    sleep = li.dataset("sleepstudy")
    first, second = li.describe(sleep, "Reaction"), li.lm("Reaction ~ Days", sleep)
    figure, rows = second.plot("forest"), sleep.head(2)
    text = li.markup("See {}, {}, {} and {}.", second, rows, figure, first)
    document = li.report(first, (second, "A Title"), text, (figure, "Slopes"), rows)
    for written in (document.to_html(), document.to_text()):
        assert "See Table 2, Table 3, Figure 1 and Table 1." in " ".join(written.replace("&nbsp;", " ").split())
    with pytest.raises(li.LinealError, match="not in the report"):
        li.report(text, first)


def test_a_factors_coefficients_can_be_asked_for_by_its_name():
    fit = li.lm("mpg ~ factor(am) * wt + factor(cyl)", li.dataset("mtcars"))
    assert fit.apa("am") == fit.apa("factor(am)") == fit.apa("factor(am)1")
    assert fit.apa("am:wt") == fit.apa("factor(am)1:wt") != fit.apa("am")
    assert [line.partition(":")[0] for line in fit.apa("cyl").splitlines()] == ["cyl (6 vs. 4)", "cyl (8 vs. 4)"]


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        ("drv != 'r' & (year == 2008 | !is.na(fl))", "drv is not “r” and (year is 2008 or fl is not missing)"),
        ("cyl %in% c(4, 6) & !(displ >= 3)", "cyl is one of 4, 6 and (displ ≥ 3) is false"),
    ],
)
def test_a_paper_has_the_subset_in_words(condition, words):
    assert f"Only the rows where {words} are used." in li.lm("cty ~ hwy", li.dataset("mpg"), subset=condition).to_html()


def test_a_paper_does_not_say_how_the_file_was_parsed():
    summary = li.describe(li.read("tests/files/european.csv"), "score")
    assert ("european.csv" in summary.to_text(), "european.csv" in summary.to_html()) == (True, False)
