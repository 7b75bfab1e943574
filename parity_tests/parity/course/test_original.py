"""Changes to the course's own listing, and a sample of the mutation run."""

import re

import pytest

from parity_tests.parity.course.mutants import Mutant, mutants_of, survivors, why_harmless
from parity_tests.support import ROOT, write
from port.parity import check

PLAIN_FILE = ROOT / "parity_tests" / "support" / "plain_translation.py"


def changed_in(text, function, pattern, new):
    """`text` with the first match of `pattern` in the body of `function` replaced, and the number of that line."""
    body = text.index("{", text.index(f"{function} <-"))
    match = re.compile(pattern).search(text, body)
    return text[: match.start()] + new + text[match.end() :], text.count("\n", 0, match.start()) + 1


@pytest.mark.live_r
@pytest.mark.parametrize(
    ("function", "variable", "pattern", "new"),
    [
        ("get_cost", "m", r"dim\(x\)\[2\]", "1000"),
        ("update_params", "w1", "learning_rate", "0.9"),
        ("get_layer_size", "n_h", "hidden_neurons", "10"),
        ("predict_nn", "x", r"(?=fwd_prop)", "x <- t(scale(t(x)))\n"),
    ],
)
def test_what_is_right_only_for_the_courses_run_fails_at_its_line(original, tmp_path, function, variable, pattern, new):
    text, line = changed_in(original.read_text(), function, pattern, new)
    report = check(iters=3, r_file=write(tmp_path / "mine.R", text))
    [divergence] = report.runs[0].divergences
    assert (report.passed, divergence.function, divergence.variable) == (False, function, variable)
    assert (divergence.r_line, divergence.yours.language) == (line, "R")


@pytest.mark.live_r
@pytest.mark.parametrize(("language", "every"), [("R", 50), ("Python", 20)])
def test_a_sample_of_one_token_changes_has_no_harmful_pass(original, language, every):
    path = original if language == "R" else PLAIN_FILE
    mutants = list(mutants_of(path.read_text()))
    passing = survivors(path, mutants[::every])
    assert (
        len(mutants) >= 200 and [mutant for mutant, notice in passing if not why_harmless(path, mutant, notice)] == []
    )


def test_the_mutation_run_would_see_a_harmful_pass():
    mutant = Mutant(PLAIN_FILE.read_text().replace("m = x.shape[1]", "m = 1000"), 37, "x.shape[1]", "1000")
    assert why_harmless(PLAIN_FILE, mutant, has_notice=False) is None
