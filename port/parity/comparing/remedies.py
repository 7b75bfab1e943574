"""The defaults that differ between R and Python. A slip among them leaves no pattern in the values, so each remedy is
tried on the user's code, and its hint is given only if that mends the result. To add one, add a row to the table."""

import ast
import copy
from collections.abc import Callable, Container, Iterator
from typing import NamedTuple, TypeVar

from port.parity.comparing.hints import BY_COLUMN, DDOF
from port.parity.running.python_syntax import called_name

Tree = TypeVar("Tree", bound=ast.AST)


class _Remedy(NamedTuple):
    functions: set[str]  # or methods, whose calls are edited
    edit: Callable[[ast.Call], None]
    hint: str


def _passing(**keywords: bool | float | str) -> Callable[[ast.Call], None]:
    def edit(call: ast.Call) -> None:
        others = [given for given in call.keywords if given.arg not in keywords]
        call.keywords = [*others, *(ast.keyword(name, ast.Constant(value)) for name, value in keywords.items())]

    return edit


def _add_constant(call: ast.Call) -> None:
    add_constant = ast.parse("__import__('statsmodels.api').api.add_constant", mode="eval").body
    call.args[1:2] = [ast.Call(add_constant, [columns], []) for columns in call.args[1:2]]


def _without_penalty(call: ast.Call) -> None:
    _passing(C=1e300, tol=1e-10, max_iter=10_000)(call)


_REMEDIES = (
    _Remedy({"std", "var", "nanstd", "nanvar", "zscore"}, _passing(ddof=1), DDOF),
    _Remedy({"reshape", "ravel", "flatten"}, _passing(order="F"), BY_COLUMN),
    _Remedy({"ttest_ind"}, _passing(equal_var=False), "R's t.test is Welch's by default: pass equal_var=False."),
    _Remedy({"ttest_ind"}, _passing(equal_var=True), "R pools the two variances here: pass equal_var=True."),
    _Remedy(
        {"chi2_contingency", "wilcoxon"},
        _passing(correction=True),
        "R corrects for continuity by default: pass correction=True.",
    ),
    _Remedy(
        {"chi2_contingency"},
        _passing(correction=False),
        "R makes no correction for continuity here: pass correction=False.",
    ),
    _Remedy(
        {"mannwhitneyu"},
        _passing(use_continuity=True, method="asymptotic"),
        "R approximates here, and corrects for continuity: pass method='asymptotic', use_continuity=True.",
    ),
    _Remedy({"mannwhitneyu", "wilcoxon"}, _passing(method="exact"), "R's p-value is exact here: pass method='exact'."),
    _Remedy(
        {"wilcoxon"},
        _passing(correction=True, method="asymptotic"),
        "R approximates here, and corrects for continuity: pass method='asymptotic', correction=True.",
    ),
    _Remedy({"anova_lm"}, _passing(typ=1), "R's anova adds the terms one after another: pass typ=1."),
    _Remedy(
        {"OLS", "WLS", "GLM", "Logit", "Probit", "Poisson"},
        _add_constant,
        "R's formula has an intercept, and statsmodels adds none to a matrix: use sm.add_constant.",
    ),
    _Remedy(
        {"LogisticRegression"},
        _without_penalty,
        "scikit-learn's LogisticRegression is penalised, and R's glm is not: pass C=np.inf, tol=1e-10.",
    ),
    _Remedy({"fit"}, _passing(use_t=True), "R tests these coefficients with the t distribution: pass use_t=True."),
    _Remedy(
        {"groupby", "value_counts", "pivot_table"},
        _passing(dropna=False),
        "R keeps a group whose key is missing, and pandas drops it: pass dropna=False.",
    ),
    _Remedy({"merge"}, _passing(sort=True), "R's merge sorts the rows by the key: pass sort=True."),
)


def edited_versions(tree: Tree, lines: Container[int] | None = None) -> Iterator[tuple[Tree, int, str]]:
    """Copies of the code with one remedy applied on one line, each with that line and the hint."""
    for remedy in _REMEDIES:
        for number in sorted({_line_of(call) for call in _calls(tree, remedy.functions)}):
            if lines is None or number in lines:
                edited = copy.deepcopy(tree)
                for call in _calls(edited, remedy.functions):
                    if _line_of(call) == number:
                        remedy.edit(call)
                yield ast.fix_missing_locations(edited), number, remedy.hint


def _calls(tree: ast.AST, names: set[str]) -> list[ast.Call]:
    return [node for node in ast.walk(tree) if isinstance(node, ast.Call) and called_name(node) in names]


def _line_of(call: ast.Call) -> int:
    """In a chain of methods, every call starts on the first line."""
    return call.func.end_lineno or call.lineno
