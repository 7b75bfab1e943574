import json
import re
import subprocess
import sys

import pytest

from parity_tests.support import DEFAULT_CSV, REFERENCE, ROOT, python_without, write
from parity_tests.support.course_files import line_of

EXAMPLE = str(ROOT / "r_reference" / "default_example.R")


def test_as_in_course_prints_what_r_prints(any_r, nnport):
    lines = any_r(
        "function(a, b, csv) { source(a, TRUE); source(b, TRUE); set.seed(123); capture.output(default_example(csv)) }",
        *(str(REFERENCE), EXAMPLE, str(DEFAULT_CSV)),
    )
    assert nnport("course", "--seed", 123, "--as-in-course") == (0, "\n".join(lines) + "\n", "")


def test_as_in_course_prints_what_the_chapters_own_script_prints(live_r, original, course_texts, nnport):
    chapter = (course_texts / "chapter-es.txt").read_text("utf-8")
    script = re.sub(r'url\("[^"]*"\)', "data", chapter[chapter.index("library(dplyr)") :])
    lines = live_r(
        """function(functions, script, data) {
          attached <- search()
          on.exit(for (name in setdiff(search(), attached)) detach(name, character.only = TRUE))
          source(functions, TRUE); here <- environment(); set.seed(42)
          capture.output(source(exprs = parse(text = script), local = here, print.eval = TRUE, echo = FALSE))
        }""",
        *(str(original), script, str(DEFAULT_CSV)),
    )
    assert nnport("course", "--as-in-course")[1] == "\n".join(lines) + "\n"


def test_course_scores_defaults_the_right_way_round(nnport):
    status, output, progress = nnport("course", "--seed", 123)
    assert status == 0 and "training rows" in output and "Iteration 1000 " in progress
    assert f"Sensitivity : {83 / 300:.4f}" in output and "'Positive' Class : 1" in output


def test_course_json_is_only_json(nnport):
    result = json.loads(nnport("course", "--iters", "1e3", "--corrected-bias", "--json")[1])
    assert [sum(column) for column in zip(*result["table"], strict=True)] == [700, 300]


@pytest.mark.parametrize(("name", "start"), [("costs.png", b"\x89PNG"), ("costs.SVG", b"<?xml")])
def test_course_draws_its_cost_curves(nnport, tmp_path, name, start):
    assert nnport("course", "--iters", 50, "--plot", tmp_path / name)[0] == 0
    assert (tmp_path / name).read_bytes().startswith(start)


def test_parity_says_which_r_it_used(no_r, nnport):
    status, output, _ = nnport("parity", "--iters", 1000)
    assert status == 0 and "recorded R 4." in output and "the course's original code" in output
    assert re.search(r"costs \(relative\) +\S+ +1e-11 +ok", output)


@pytest.mark.live_r
def test_a_failed_check_exits_1_with_the_designed_json(nnport, tmp_path):
    r_file = write(tmp_path / "mine.R", REFERENCE.read_text().replace("1 - a1^2", "1"))
    status, output, _ = nnport("parity", "--iters", 30, "--seed", 1, 2, "--r-file", r_file, "--json")
    result = json.loads(output)
    assert (status, result["passed"], [run["seed"] for run in result["runs"]]) == (1, False, [1, 2])
    run = result["runs"][0]
    assert (run["source"], run["sensitive"]) == ("live", False) and run["max_cost_error"] > 0 < run[
        "max_prediction_error"
    ]
    assert {"function": "backward_prop", "quantity": "dw1", "iteration": 1}.items() <= run["first_divergence"].items()
    assert (run["functions"]["backward_prop"], run["functions"]["get_cost"]) == ("differs", "agrees")
    [divergence] = run["divergences"]
    assert (divergence["variable"], divergence["r_line"]) == ("dz1", line_of(REFERENCE.read_text(), "dz1 <-"))
    assert divergence["py_line"] == line_of((ROOT / "port" / "course.py").read_text(), "dz1 =")


@pytest.mark.parametrize("arguments", [("--seed", 99), ("--iters", 77), ("--exact",), ("--r-file", REFERENCE)])
def test_parity_never_passes_without_comparing(no_r, nnport, arguments):
    status, output, error = nnport("parity", *arguments)
    assert (status, output) == (2, "") and "micromamba create" in error


def test_an_output_may_not_overwrite_an_input(nnport, tmp_path):
    r_file = write(tmp_path / "mine.R", "precious")
    for option in ("--html", "--record", "--out"):
        assert nnport("parity", "--r-file", r_file, option, r_file)[0] == 2
        assert nnport("parity", "--r-file", tmp_path, option, r_file)[0] == 2
    assert r_file.read_text() == "precious"


@pytest.mark.parametrize("option", ["--not-na=NA", "--day-first", "--merge-spellings", "--sep=;", "--no-header"])
def test_parity_refuses_an_option_that_would_do_nothing(nnport, option):
    status, output, error = nnport("parity", option)
    assert (status, output) == (2, "") and ("unrecognized" in error or "how to read --data" in error)


def test_the_summary_goes_to_standard_error_when_the_table_takes_standard_output():
    command = [sys.executable, "-m", "port", "parity", "--iters", "1000", "--out", "-"]
    finished = subprocess.run(command, capture_output=True, text=True, cwd=ROOT, check=True)
    assert [line.split(",")[1] for line in finished.stdout.splitlines()] == ["passed", "True"]
    assert "PASSED: Python and R agree." in finished.stderr


@pytest.mark.live_r
def test_an_r_file_is_read_in_the_named_encoding(nnport, tmp_path):
    r_file = tmp_path / "mine.R"
    r_file.write_bytes(REFERENCE.read_text().replace("Iteration", "Iteración").encode("cp1252"))
    status, _, error = nnport("parity", "--iters", 2, "--r-file", r_file)
    assert status == 2 and "--encoding" in error
    assert nnport("parity", "--iters", 2, "--r-file", r_file, "--encoding", "cp1252")[0] == 0


def test_without_rpy2_unrecorded_settings_exit_2():
    done = python_without(["rpy2"], "from port.cli.main import main; sys.exit(main(['parity', '--seed', '99']))")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert "no recorded run for seed 99" in done.stderr and "Found" in done.stderr
