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


def test_a_script_that_crashes_does_not_pass_though_its_functions_are_right(no_r, tmp_path):
    with pytest.raises(ValueError, match="ZeroDivisionError on line 1"):
        checked(tmp_path, "1 / 0\n" + PLAIN)


def test_a_script_whose_functions_need_its_data_is_refused(no_r, tmp_path):
    text = "m = len(open('absent.csv').readlines())\n" + PLAIN.replace("m = x.shape[1]", "pass")
    with pytest.raises(ValueError, match="FileNotFoundError on line 1"):
        checked(tmp_path, text)


def test_a_cell_that_is_not_python_is_left_out_unless_it_defines_something(no_r, tmp_path):
    cells = ["pip install seaborn", PLAIN, "table.head("]
    assert checked(tmp_path, notebook(cells), "mine.ipynb").passed
    with pytest.raises(ValueError, match="SyntaxError on cell 4"):
        checked(tmp_path, notebook([*cells, "def get_cost(x, y, cache)\n    return 0"]), "mine.ipynb")
