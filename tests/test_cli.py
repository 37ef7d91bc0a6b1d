import re
import shlex
import subprocess
import sys

import exports
import pytest
from oracle import REFERENCE

import lineal as li
from lineal.cli.messages import in_shell_syntax
from lineal.cli.read_options import parse_read_options
from lineal.cli.surveys import sampled


def lineal(*arguments):
    command = [sys.executable, "-m", "lineal", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=False)


def test_fit_prints_the_librarys_summary(d):
    done = lineal("fit", REFERENCE / "survey.csv", "y ~ x * a", "--vcov", "HC3", "--anova", "2")
    fit = li.lm("y ~ x * a", d, vcov="HC3")
    assert (done.returncode, done.stdout) == (0, f"{fit}\n\n{li.anova(fit, type=2)}\n")


def test_marginal_effects_alone_fill_a_csv(d):
    options = ["--margins", "--variable", "a=top,low", "--variable", "x", "--by", "b", "--at", "z=2,7", "--ratio"]
    done = lineal("fit", REFERENCE / "survey.csv", "y ~ x * a + z", *options, "--format", "csv")
    fit = li.lm("y ~ x * a + z", d)
    effects = li.marginal_effects(fit, {"a": ["top", "low"], "x": None}, by="b", at={"z": [2, 7]}, compare="ratio")
    assert done.stdout.split() == effects.to_csv().split()


def test_a_surveys_design(d):
    design = ["-s", "weights=w", "--survey", "cluster=site", "-s", "where=x > 8"]
    done = lineal("table-one", REFERENCE / "survey.csv", "y", "--by", "a", "--tests", *design)
    sample = li.survey(d, weights="w", cluster="site").where("x > 8")
    assert done.stdout == f"{li.table_one(sample, 'y', by='a', tests=True)}\n"
    with pytest.raises(li.LinealError) as refused:
        sampled(d.assign(b=d["b"].mask(d.index == 0, "alone")), ["strata=b"])
    assert "use -s where=CONDITION" in in_shell_syntax(str(refused.value))
    assert "choose -s lonely='adjust'" in in_shell_syntax(str(refused.value))


def test_correlated_errors():
    options = ["--correlation", "ar1(Days | Subject)", "--variance", "exp(Days)", "--method", "ML"]
    done = lineal("fit", "sleepstudy", "Reaction ~ Days", *options)
    errors = {"correlation": li.cor_ar1("~ Days | Subject"), "variance": li.var_exp("Days")}
    assert done.stdout == f"{li.gls('Reaction ~ Days', li.dataset('sleepstudy'), method='ML', **errors)}\n"
    assert "--vcov is not for a gls" in lineal("fit", "sleepstudy", "Reaction ~ Days", *options, "--vcov", "HC3").stderr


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


@pytest.mark.parametrize(
    "options",
    [["na=-8,-9"], ["na=-8", "na=-9"], ["na=[-8, -9]"], ["na:x=-8", "na:x=-9"], ["na={'x': [-8, -9]}"]],
    ids=" ".join,
)
def test_lists_of_missing_codes(options):
    expected = {"x": [-8, -9]} if "x" in options[0] else [-8, -9]
    assert str(parse_read_options(options)["na"]).replace("'", "") == str(expected).replace("'", "")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["skip=1", "skip=2"], "contradicts"),
        (["na=-8", "na:x=9"], "one way"),
        (["skip=two"], "whole number"),
        (["header=maybe"], "true or false"),
        (["sep:x=;"], "whole file"),
        (["missing=-8"], "no option 'missing'"),
    ],
)
def test_reading_options_that_cannot_take_effect(options, words):
    with pytest.raises(li.LinealError, match=words):
        parse_read_options(options)


def test_a_bundled_set_takes_no_reading_options():
    done = lineal("fit", "mtcars", "mpg ~ wt", "-r", "na=21")
    assert (done.returncode, "no effect" in done.stderr) == (1, True)


@pytest.mark.parametrize(
    ("python", "shell"),
    [
        ("Pass drop_lines=[7, 8] to", "Pass -r drop_lines=7,8 to"),
        ("Pass decimal=',' or dayfirst=True.", "Pass -r decimal=, or -r dayfirst=true."),
        ("pass na={'my x': ['n/k']} if", "pass -r 'na:my x=n/k' if"),
        ("Use method='firth', or cluster= for", "Use --method firth, or --cluster for"),
        ("ns(x, df = 3) and by = 2", "ns(x, df = 3) and by = 2"),
    ],
)
def test_messages_give_the_shells_syntax(python, shell):
    assert in_shell_syntax(python) == shell


def test_the_remedy_in_an_error_works_as_printed(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("y,x\n1,2\n2,n/k\n4,3\n3,5\n7,7\n")
    remedy = re.search(r"pass (-r \S+)", lineal("fit", path, "y ~ x").stderr)[1]
    assert "1 of 5 rows dropped" in lineal("fit", path, "y ~ x", *shlex.split(remedy)).stdout


def test_output_is_utf8_whatever_the_console(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    assert "χ²" in lineal("fit", "mtcars", "am ~ wt", "--family", "binomial").stdout


def test_output_with_no_room_gives_a_message(tmp_path):
    resource = pytest.importorskip("resource")

    def leave_no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

    command = [sys.executable, "-B", "-m", "lineal", "fit", "mtcars", "mpg ~ wt"]
    with (tmp_path / "out.txt").open("w") as out:
        done = subprocess.run(
            command, stdout=out, stderr=subprocess.PIPE, text=True, check=False, preexec_fn=leave_no_room
        )
    assert (done.returncode, done.stderr.count("\n"), "File too large" in done.stderr) == (1, 1, True)


def test_a_report_on_a_qualtrics_export_has_the_questions_as_labels(tmp_path):
    exports.qualtrics(tmp_path / "survey.zip")
    done = lineal("report", tmp_path / "survey.zip", "Q3 ~ Q1 + Q2", "-o", tmp_path / "a.html")
    assert (done.returncode, done.stderr) == (0, "")
    page = (tmp_path / "a.html").read_text("utf-8")
    assert "Analysis of How satisfied are you, all in all?" in page
    assert "What is your age?" in page


@pytest.mark.parametrize(
    ("command", "call"),
    [
        ("table-one mpg cty class --by drv --smd", lambda d: li.table_one(d, ["cty", "class"], by="drv", smd=True)),
        ("crosstab mpg '~ drv + year' --percent column", lambda d: li.crosstab("~ drv + year", d, percent="column")),
        ("correlate mpg cty hwy --method kendall", lambda d: li.correlate(d, ["cty", "hwy"], method="kendall")),
        ("correlate mpg cty hwy --given displ", lambda d: li.partial_cor(d, ["cty", "hwy"], given="displ")),
        ("test t mpg 'cty ~ year' --equal-var", lambda d: li.t_test("cty ~ year", d, equal_var=True)),
        ("test kruskal.test mpg 'cty ~ drv' --apa", lambda d: li.kruskal_test("cty ~ drv", d).apa()),
    ],
)
def test_tables_and_tests_are_the_librarys(command, call):
    assert lineal(*shlex.split(command)).stdout.split() == str(call(li.dataset("mpg"))).split()


def test_an_option_of_another_test_is_refused():
    done = lineal("test", "kruskal", "mpg", "cty ~ drv", "--equal-var")
    assert (done.returncode != 0, "--equal-var" in done.stderr) == (True, True)
