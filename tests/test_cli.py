import subprocess
import sys

from oracle import REFERENCE

import lineal as li


def lineal(*arguments):
    command = [sys.executable, "-m", "lineal", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=False)


def test_fit_prints_the_librarys_summary(d):
    done = lineal("fit", REFERENCE / "survey.csv", "y ~ x * a", "--vcov", "HC3", "--anova", "2")
    fit = li.lm("y ~ x * a", d, vcov="HC3")
    assert (done.returncode, done.stdout) == (0, f"{fit}\n\n{li.anova(fit, type=2)}\n")


def test_a_mistake_is_one_line_and_a_failure():
    done = lineal("fit", "mtcars", "mpg ~ Wt")
    assert (done.returncode, done.stderr) == (1, "Error: The data has no column 'Wt'. Did you mean 'wt'?\n")


def test_datasets_gives_the_licence():
    assert "Licence: MIT" in lineal("datasets", "mpg").stdout


def test_show_takes_reading_options(tmp_path):
    (tmp_path / "a.csv").write_text("x;d\n-8;01/02/2024\n1,5;03/04/2024\n")
    shown = lineal("show", tmp_path / "a.csv", "-r", "na=-8", "-r", "dayfirst=True").stdout
    assert "sep=';'" in shown
    assert shown.splitlines()[-2].split() == ["0", "NA", "2024-02-01"]


def test_describe_by_group():
    expected = li.describe(li.dataset("mpg"), ["cty", "class"], by="drv")
    assert lineal("describe", "mpg", "cty", "class", "--by", "drv").stdout == f"{expected}\n"


def test_compare_mediate_and_report(tmp_path):
    assert "Model 2" in lineal("compare", "mtcars", "mpg ~ wt", "mpg ~ wt + hp", "--format", "markdown").stdout
    assert "ndirect" in lineal("mediate", "mtcars", "--x", "hp", "--m", "wt", "--y", "mpg").stdout
    assert lineal("report", "mtcars", "mpg ~ wt", "-o", tmp_path / "a.html").returncode == 0
    assert "Analysis of mpg" in (tmp_path / "a.html").read_text("utf-8")


def test_misuse_has_its_own_exit_code():
    assert lineal("fit", "mtcars").returncode == 2


def test_reading_options_are_not_ignored_on_a_cluster():
    done = lineal("fit", REFERENCE / "survey.csv", "y ~ x", "--read", "na=-8", "--scheduler", "inproc://none")
    assert (done.returncode, "--read does not apply" in done.stderr) == (1, True)
