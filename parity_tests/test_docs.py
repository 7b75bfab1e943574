"""The manual's examples run, and its reference is complete."""

import importlib
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from parity_tests.support import ROOT
from port.cli.main import COMMANDS, build_parser

PAGES = {path.name: path.read_text("utf-8") for path in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))}
BLOCK = re.compile(r"(?:<!-- ([\w .]+) -->\n)?```(sh|python|r|text)\n(.*?)```", re.DOTALL)
WITH_EXAMPLES = [
    pytest.param(name, marks=[pytest.mark.live_r] * ("<!-- needs R -->" in text))
    for name, text in PAGES.items()
    if BLOCK.search(text)
]
SIDE_BY_SIDE = [table for text in PAGES.values() for table in re.findall(r"\| R \| Python \|\n.*\n((?:\|.*\n)+)", text)]


@pytest.fixture
def in_a_clone(tmp_path, monkeypatch):
    for folder in ("data", "r_reference"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)


def is_shown_as(printed, shown):
    """The manual may leave out lines, and a number's last digits differ between machines."""

    def lines(text):
        return [
            re.sub(r"(\.\d{8})\d+", r"\1", " ".join(line.split())) for line in text.splitlines() if line.strip(" .")
        ]

    rest = iter(lines(printed))
    return all(line in rest for line in lines(shown))


@pytest.mark.filterwarnings("ignore::port.Notice")
@pytest.mark.parametrize("page", WITH_EXAMPLES)
def test_examples_run(in_a_clone, nnport, page):
    names, printed = {}, ""
    for remark, language, code in BLOCK.findall(PAGES[page]):
        if remark.startswith("save as "):
            Path(remark.removeprefix("save as ")).write_text(code, "utf-8")
            continue
        commands = [shlex.split(line, comments=True)[1:] for line in code.splitlines() if line.startswith("nnport ")]
        for command in commands:
            if remark == "not run":
                assert build_parser().parse_args(command)
            else:
                status, printed, _ = nnport(*command)
                assert status == (1 if remark == "fails" else 0), command
        if language == "text" and remark == "output":
            assert is_shown_as(printed, code), printed
        if language == "python" and remark != "not run":
            exec(code, names)
        if language == "r" and remark != "not run":
            subprocess.run(["Rscript", "--vanilla", "-"], input=code, text=True, check=True, timeout=300)


@pytest.mark.parametrize("shown", [code for _, sort, code in BLOCK.findall(PAGES["parity.md"]) if sort == "text"])
def test_the_reports_on_the_course_are_real(in_a_clone, nnport, live_r, shown):
    number, slip = re.search(r"mine.py, line (\d+): (.*)", shown).groups()
    lines = (ROOT / "parity_tests" / "support" / "plain_translation.py").read_text().split("\n")
    lines[int(number) - 1] = f"    {slip}"
    Path("mine.py").write_text("\n".join(lines))
    printed = nnport("parity", "--py-file", "mine.py", "--iters", 20)[1]
    assert is_shown_as(printed, shown), printed


def test_the_readme_shows_the_report_that_the_manual_has_checked():
    (report,) = (code for _, language, code in BLOCK.findall(PAGES["README.md"]) if language == "text")
    assert f"<!-- output -->\n```text\n{report}```" in PAGES["verify.md"]


@pytest.mark.parametrize("table", SIDE_BY_SIDE, ids=range(len(SIDE_BY_SIDE)))
def test_both_columns_give_the_same_results(any_r, in_a_clone, table):
    rows = [[cell.strip(" `") for cell in line.strip("|").split("|")] for line in table.splitlines()]
    r_script, python_script = map("\n".join, zip(*rows, strict=True))
    theirs = any_r(
        f"""function() {{
          here <- environment(); source <- function(path) sys.source(path, here)
          {r_script}
          values <- Filter(function(v) is.numeric(v) || inherits(v, "confusionMatrix"), as.list(here))
          lapply(values, function(v) if (is.numeric(v)) head(c(v), 2000) else capture.output(print(v)))
        }}"""
    )
    ours = {}
    exec(python_script, ours)
    assert "p" in theirs
    tolerance = 1e-9 if "port.rmodels" in python_script else 1e-11  # what the manual promises for R's packages
    for name, expected in theirs.items():
        if name == "result":
            assert str(ours[name]).split("\n") == expected
        else:
            values = np.ravel(list(ours[name].values()) if isinstance(ours[name], dict) else ours[name], "F")
            values = values + 1 if name == "rows" else values  # R counts from 1
            np.testing.assert_allclose(values[:2000], expected, rtol=0, atol=tolerance, err_msg=name)


def test_the_reference_has_every_public_name_and_option(capsys):
    packages = (
        "port",
        "port.r",
        "port.rmodels",
        "port.parity",
        "port.nn",
        "port.tabular",
        "port.evaluation",
        "port.report",
    )
    names = {name for package in packages for name in importlib.import_module(package).__all__}
    for command in COMMANDS:
        with pytest.raises(SystemExit):
            build_parser().parse_args([command, "--help"])
    names |= set(re.findall(r"--[a-z][a-z-]+[a-z]\b(?!-)", capsys.readouterr().out)) - {"--help"}
    assert {name for name in names if not re.search(rf"[`.]{name}\b", PAGES["reference.md"])} == set()


def test_links_lead_somewhere():
    for name, text in PAGES.items():
        folder = ROOT if name == "README.md" else ROOT / "docs"
        assert [link for link in re.findall(r"\]\((?!http)([^)#]+)[^)]*\)", text) if not (folder / link).exists()] == []
