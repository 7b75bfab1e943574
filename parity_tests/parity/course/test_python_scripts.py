"""A submission holds more than its functions: it imports packages, reads its author's data, trains and plots."""

import pytest

import port
from parity_tests.support import edited, write
from parity_tests.support.course_files import BUNDLED, PLAIN, notebook
from port.parity import check

TRAINING = "model = train_nn(np.eye(3), np.ones((1, 3)), 5, 2, 0.9)\n"


def checked(tmp_path, text, name="mine.py"):
    return check(py_file=write(tmp_path / name, text), **BUNDLED)


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("import a_plotting_library", "line 1: ModuleNotFoundError"),
        ("x = open('C:/Users/me/Default.csv')", "line 1: FileNotFoundError"),
        ("get_ipython().run_line_magic('matplotlib', 'inline')", "line 1: NameError"),
    ],
)
def test_a_script_that_needs_its_authors_machine_passes_with_a_notice(no_r, tmp_path, statement, cause):
    with pytest.warns(port.Notice, match=cause):
        assert checked(tmp_path, f"{statement}\n{PLAIN}{TRAINING}").passed


def test_a_script_exported_from_colab_passes(no_r, tmp_path):
    assert checked(tmp_path, "!pip install seaborn\n" + PLAIN).passed


def test_a_script_whose_training_fails_gets_a_verdict_for_each_function(no_r, tmp_path):
    with pytest.warns(port.Notice, match="stops with an error on line .*ValueError"):
        [run] = checked(tmp_path, edited(PLAIN, ("(dz2 @ a1.T)", "(dz2 @ a1)")) + TRAINING).runs
    assert (run.functions["get_cost"], run.functions["backward_prop"]) == ("agrees", "differs")


@pytest.mark.parametrize(
    ("demo", "cause"),
    [
        ("print(modelo)", "line {}: NameError"),
        ("n = int(input('Neurons: '))", "waits for input on line {}"),
        ("raise SystemExit", "exits on line {}"),
        ("print 'done'\nfor n in (1, 2):\n    print(n", "line {}: SyntaxError"),
    ],
    ids=["a typo", "a prompt", "an exit", "not Python"],
)
def test_right_functions_agree_beside_a_demo_that_fails_with_a_notice_of_its_line(no_r, tmp_path, demo, cause):
    with pytest.warns(port.Notice, match=cause.format(PLAIN.count("\n") + 1)):
        assert checked(tmp_path, PLAIN + demo).passed


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("n = len(open('absent.csv').readlines())\n" + PLAIN.replace("logprobs / m", "logprobs / n"), "FileNotFound"),
        (PLAIN.replace('a2 = cache["a2"]\n    log', "a2 = cache$a2\n    log"), 'is `params["w1"]` in Python'),
        ("ONE = 1\nONE = 2 +\n" + PLAIN.replace("logprobs / m", "ONE * logprobs / m"), "line 2: SyntaxError"),
    ],
    ids=["its data", "not Python", "a constant that is set again"],
)
def test_only_the_functions_that_need_failing_code_are_not_checked(no_r, tmp_path, text, cause):
    [run] = checked(tmp_path, text).runs
    assert (run.verdict, run.unchecked) == ("incomplete", ["get_cost", "train_nn"])
    assert cause in run.judgement.reasons["get_cost"]


def test_a_cell_that_is_not_python_is_left_out_unless_it_defines_something(no_r, tmp_path):
    cells = ["pip install seaborn", PLAIN, "table.head("]
    assert checked(tmp_path, notebook(cells), "mine.ipynb").passed
    report = checked(tmp_path, notebook([*cells, "def get_cost(x, y, cache)\n    return 0"]), "mine.ipynb")
    assert report.verdict == "incomplete" and "cell 4, line 1: SyntaxError" in str(report)
