"""Fits and tests of statsmodels, SciPy and scikit-learn as named parts, and how exact such parts can be.

The parts have the names that running/fits.R gives to R's. A class is known by its name, so nothing is imported.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

# The relative gap between two right programs, by how the fit is found. It also holds for what is computed from the fit.
SLACKS = {
    "direct": 1e-8,  # least squares, by QR in R and by SVD in Python
    "iterative": 1e-3,  # R's standard errors come from the last step but one, which is about 1e-4 from the end
    "search": 1e-3,  # optim stops once the value moves by 1e-8, and so is about 1e-4 from the optimum
}
# At an optimum, these parts are more exact than the rest.
_CLOSER_PARTS = {
    "iterative": {"coefficients": 1e-4, "fitted.values": 1e-4, "deviance": 1e-6, "logLik": 1e-6},
    "search": {"value": 1e-6},
}
# Two values are fits of one kind if they share one of these. Counts and summaries could agree by chance.
_MAIN_PARTS = {
    "coefficients",
    "p.value",
    "statistic",
    "Sum Sq",
    "Deviance",
    "par",
    "sdev",
    "rotation",
    "PC1",
    "cluster",
}
# Other names that a dictionary may have for a part, once dots, underscores and capitals are left out.
ALIASES = {
    "t": "statistic",
    "stat": "statistic",
    "ci": "confint",
    "se": "stderror",
    "r2": "rsquared",
    "coef": "coefficients",
    "coefs": "coefficients",
    "params": "coefficients",
    "p": "pvalue",
    "df": "parameter",
}

_ANOVA_COLUMNS = {
    **{"df": "Df", "sum_sq": "Sum Sq", "mean_sq": "Mean Sq", "F": "F value", "PR(>F)": "Pr(>F)"},
    **{"df_resid": "Res.Df", "ssr": "RSS", "ss_diff": "Sum of Sq", "Pr(>F)": "Pr(>F)"},
}
# SciPy's classes, each with its family in TESTS of running/fits.R.
_TESTS = {
    "TtestResult": "t-test",
    "Ttest_indResult": "t-test",
    "PearsonRResult": "correlation",
    "KruskalResult": "Kruskal",
    "MannwhitneyuResult": "Wilcoxon",
    "WilcoxonResult": "Wilcoxon",
    "ShapiroResult": "Shapiro",
    "KstestResult": "Kolmogorov",
    "BinomTestResult": "binomial",
    "SignificanceResult": "Fisher",
    "F_onewayResult": "One-way",
    "BartlettResult": "Bartlett",
    "Chi2ContingencyResult": "Chi-squared",
    "Power_divergenceResult": "Chi-squared",
}


@dataclass(frozen=True)
class FitKind:
    """What a set of named parts stands for."""

    kind: str  # such as "regression" or "test"
    subject: str | None = None  # a regression's response, or a test's family
    method: str = "direct"  # one of `SLACKS`

    def slack(self, part: str) -> float:
        return _CLOSER_PARTS.get(self.method, {}).get(part, SLACKS[self.method])

    def is_told_by(self, parts: Collection[str]) -> bool:
        """Whether comparing these parts says anything about the fit."""
        return not _MAIN_PARTS.isdisjoint(parts) or (self.kind == "analysis of variance" and "RSS" in parts)

    @property
    def description(self) -> str:
        noun = {"regression": f"regression of {self.subject}", "test": f"test ({self.subject})"}
        described = noun.get(self.kind, self.kind) if self.subject else self.kind
        return f"{'an' if described[0] in 'aeiou' else 'a'} {described}"


@dataclass(frozen=True)
class Parts:
    fit: FitKind
    values: dict[str, Any]


def parts_of(value: Any) -> Parts | None:
    """None for anything but a finished fit or test."""
    for sort in type(value).__mro__:
        adapter = _ADAPTERS.get((sort.__module__.partition(".")[0], sort.__name__))
        if adapter:
            try:
                return adapter(value)
            except (AttributeError, ValueError, NotImplementedError):  # it is not fitted yet
                return None
    return None


def parts_of_tuple(value: Any) -> Parts | None:
    """Some functions return a plain tuple: `curve_fit` its estimates and their covariance, and statsmodels' tests."""
    if type(value) is not tuple or len(value) not in (2, 3):
        return None
    first, second = value[:2]
    if isinstance(first, np.ndarray) and isinstance(second, np.ndarray) and second.shape == (first.size, first.size):
        return Parts(FitKind("regression"), {"coefficients": first, "std.error": np.sqrt(np.abs(np.diag(second)))})
    if all(isinstance(item, float) for item in (first, second)) and 0 <= second <= 1:
        return Parts(FitKind("test"), {"statistic": first, "p.value": second})
    return None


def _by_term(values: Any, terms: Any) -> Any:
    return np.ravel(values) if terms is None else dict(zip(terms, np.ravel(values), strict=True))


def _statsmodels(results: Any) -> Parts:
    model, terms = results.model, getattr(results.params, "index", None)
    if np.ndim(results.params) != 1:
        raise ValueError("there is a column of coefficients for each class")
    columns = {"coefficients": "params", "std.error": "bse", "t.values": "tvalues", "p.values": "pvalues"}
    parts = {part: _by_term(getattr(results, name), terms) for part, name in columns.items()}
    parts |= {"df.residual": results.df_resid, "fitted.values": np.asarray(results.predict())}
    if hasattr(results, "rsquared"):
        parts |= {"sigma": np.sqrt(results.scale), "r.squared": results.rsquared, "adj.r.squared": results.rsquared_adj}
        parts["fstatistic"] = results.fvalue
    parts |= {part: getattr(results, name, None) for part, name in (("logLik", "llf"), ("deviance", "deviance"))}
    is_named = terms is not None and isinstance(model.endog_names, str)
    return Parts(FitKind("regression", model.endog_names if is_named else None), parts)


def _anova_table(table: Any) -> Parts | None:
    """What statsmodels' `anova_lm` returns."""
    if "F" not in table.columns or not {"sum_sq", "ssr"}.intersection(table.columns):
        return None
    terms = None if table.index.dtype.kind == "i" else table.index
    parts = {part: _by_term(table[name], terms) for name, part in _ANOVA_COLUMNS.items() if name in table.columns}
    tested = table[table["F"].notna()]
    if len(tested) == 1:
        parts |= {
            "statistic": tested["F"].item(),
            "p.value": tested.iloc[0].get("PR(>F)", tested.iloc[0].get("Pr(>F)")),
        }
    return Parts(FitKind("analysis of variance"), parts)


def _scipy_test(test: Any) -> Parts:
    family = "correlation" if hasattr(test, "correlation") else _TESTS[type(test).__name__]
    parts = {"p.value": test.pvalue, "expected": getattr(test, "expected_freq", None)}
    parts["parameter"] = getattr(test, "df", getattr(test, "dof", None))
    # R's Fisher test has no statistic, so its odds ratio, which it estimates in another way, is not compared.
    parts["estimate" if family in ("correlation", "binomial") else "statistic"] = test.statistic
    if hasattr(test, "confidence_interval"):
        parts["conf.int.95"] = np.array(test.confidence_interval())
    return Parts(FitKind("test", family), parts)


def _line(line: Any) -> Parts:
    errors = np.array([line.intercept_stderr, line.stderr])
    coefficients = np.array([line.intercept, line.slope])
    return Parts(
        FitKind("regression"), {"coefficients": coefficients, "std.error": errors, "r.squared": line.rvalue**2}
    )


def _optimum(optimum: Any) -> Parts:
    if "cost" in optimum:  # of least_squares
        return Parts(FitKind("regression"), {"coefficients": optimum.x, "deviance": 2 * optimum.cost})
    return Parts(FitKind("optimum"), {"par": optimum.x, "value": optimum.fun})


def _sklearn_linear(model: Any) -> Parts:
    if np.ndim(model.coef_) > 1 and len(model.coef_) > 1:
        raise ValueError("there is a row of coefficients for each class")
    intercept = ["Intercept"] if model.fit_intercept else []
    values = [*np.ravel(model.intercept_)[: len(intercept)], *np.ravel(model.coef_)]
    terms = [*intercept, *model.feature_names_in_] if hasattr(model, "feature_names_in_") else None
    return Parts(FitKind("regression"), {"coefficients": _by_term(values, terms)})


def _pca(model: Any) -> Parts:
    def by_component(values: Any) -> Parts:
        return Parts(FitKind("components"), {f"PC{number}": value for number, value in enumerate(values, 1)})

    parts = {"sdev": by_component(np.sqrt(model.explained_variance_)), "rotation": by_component(model.components_)}
    return Parts(FitKind("principal components"), parts)


def _kmeans(model: Any) -> Parts:
    parts = {"tot.withinss": model.inertia_, "cluster": model.labels_ + 1, "centers": model.cluster_centers_}
    return Parts(FitKind("clustering"), parts | {"size": np.bincount(model.labels_, minlength=model.n_clusters)})


# By a class's library and name.
_ADAPTERS: dict[tuple[str, str], Callable[[Any], Parts | None]] = {
    ("statsmodels", "ResultsWrapper"): _statsmodels,
    ("pandas", "DataFrame"): _anova_table,
    **{("scipy", name): _scipy_test for name in _TESTS},
    ("scipy", "LinregressResult"): _line,
    ("scipy", "OptimizeResult"): _optimum,
    **{("sklearn", name): _sklearn_linear for name in ("LinearModel", "LogisticRegression", "PoissonRegressor")},
    ("sklearn", "PCA"): _pca,
    ("sklearn", "KMeans"): _kmeans,
}
