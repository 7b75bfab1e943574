"""nnet and multinom from the seed, beside R's."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import port
from parity_tests.rmodels.drift import SETUP, TOLERANCE, arguments_in_r, assert_within_drift
from parity_tests.rmodels.harness import Fits
from port import r
from port._base.errors import Notice
from port.rmodels import multinom, nnet
from port.rmodels.nnet_package import optimizer

pytestmark = pytest.mark.filterwarnings("ignore::port._base.errors.Notice")

IRIS = "iris", "Species ~ ."
PIMA = "scaled(rbind(Pima.tr, Pima.te))", "type ~ ."
RAW_PIMA = "Pima.tr", "type ~ ."
BOSTON = "scaled(Boston)", "medv ~ ."
CARS = "scaled(mtcars, c('am', 'vs', 'cyl'))"
# Name: the table, the formula, and the arguments. Those with a size are for nnet, and the others for multinom.
CASES = {
    "iris, at the start": (*IRIS, {"size": 3, "maxit": 0}),
    "iris, one step": (*IRIS, {"size": 3, "maxit": 1}),
    "iris, ten steps": (*IRIS, {"size": 3, "maxit": 10}),
    "iris, to convergence": (*IRIS, {"size": 2, "decay": 0.1, "maxit": 500}),
    "iris, skip": (*IRIS, {"size": 2, "decay": 0.1, "skip": True, "rang": 0.1}),
    "iris, no decay": (*IRIS, {"size": 3}),
    "iris, reltol": (*IRIS, {"size": 2, "decay": 0.1, "reltol": 1e-3}),
    "iris, abstol": (*IRIS, {"size": 4, "abstol": 20}),
    "iris, a perfect fit to two of three classes": ("iris[1:100, ]", "Species ~ .", {"size": 1}),
    "iris, a decay for each weight": (*IRIS, {"size": 1, "decay": [0, 0.1, 0.1, 0.1, 0.1] + [0.2] * 6}),
    "pima": (*PIMA, {"size": 3, "decay": 0.5}),
    "pima, many resets": (*PIMA, {"size": 1, "decay": 0.01, "maxit": 300}),
    "pima, no hidden layer": (*PIMA, {"size": 0, "skip": True}),
    "pima, unscaled": (*RAW_PIMA, {"size": 3, "decay": 0.1, "rang": 0.005, "maxit": 40}),
    "boston": (*BOSTON, {"size": 4, "decay": 1, "linout": True}),
    "boston, skip": (*BOSTON, {"size": 2, "decay": 0.1, "linout": True, "skip": True, "maxit": 50}),
    "boston, over 1,000 weights": (*BOSTON, {"size": 70, "decay": 1, "linout": True, "maxit": 10}),
    "boston, over 2,000 weights": (*BOSTON, {"size": 140, "decay": 1, "linout": True, "maxit": 8}),
    "glass, six classes": ("scaled(fgl)", "type ~ .", {"size": 4, "decay": 0.3}),
    "quakes, 1,000 rows": ("scaled(quakes)", "mag ~ .", {"size": 3, "decay": 0.5, "linout": True}),
    "cars, least squares": (CARS, "am ~ wt + hp", {"size": 2, "decay": 0.01}),
    "cars, entropy": (CARS, "am ~ wt + hp + factor(cyl)", {"size": 2, "decay": 0.1, "entropy": True}),
    "cars, two outputs": (CARS, "cbind(am, vs) ~ wt + hp", {"size": 2, "decay": 0.1, "entropy": True}),
    "cars, two linear outputs": (CARS, "cbind(mpg, qsec) ~ wt + hp", {"size": 2, "decay": 0.1, "linout": True}),
    "cars, given weights": (CARS, "mpg ~ wt", {"size": 1, "linout": True, "decay": 0.1, "wts": [0.1, 0.2, 0.3, 0.4]}),
    "cars, a mask": (CARS, "mpg ~ wt", {"size": 1, "linout": True, "decay": 0.1, "mask": [False, True, True, True]}),
    "swiss, shares": ("scaled(swiss, 'Catholic')", "I(Catholic / 100) ~ .", {"size": 2, "decay": 0.1, "entropy": True}),
    "esoph, counts": ("esoph", "cbind(ncases, ncontrols) ~ .", {"size": 2, "decay": 0.5, "softmax": True}),
    "housing, case weights": ("housing", "Sat ~ Infl + Type + Cont", {"size": 2, "decay": 1, "weights": "Freq"}),
    "air, missing values": ("scaled(airquality)", "Ozone ~ .", {"size": 2, "decay": 0.5, "linout": True}),
    "multinom, iris": (*IRIS, {}),
    "multinom, decay": (*IRIS, {"decay": 0.1}),
    "multinom, unscaled": (*RAW_PIMA, {}),
    "multinom, unscaled and cut short": ("Boston", "factor(chas) ~ .", {"maxit": 15}),
    "multinom, glass": ("fgl", "type ~ .", {"decay": 0.01, "maxit": 300}),
    "multinom, 1,000 rows": ("transform(quakes, size = cut(mag, 3), mag = NULL)", "size ~ .", {}),
    "multinom, numbers as classes": (CARS, "cyl ~ wt + hp - 1", {"decay": 0.1}),
    "multinom, logical and aliased": (CARS, "I(am > 0) ~ wt + I(2 * wt)", {}),
    "multinom, counts": ("esoph", "cbind(ncases, ncontrols) ~ agegp + alcgp", {}),
    "multinom, case weights": ("housing", "Sat ~ Infl * Type + Cont", {"weights": "Freq"}),
    "multinom, an empty class": ("iris[51:150, ]", "Species ~ .", {"decay": 0.01}),
}


def r_code(table, formula, arguments):
    given = {name: value for name, value in arguments.items() if name != "weights"}
    call = f"{'nnet' if 'size' in arguments else 'multinom'}({formula}, d, MaxNWts = 3000"
    call += arguments_in_r(given, {"wts": "Wts"}) + (", weights = Freq)" if "weights" in arguments else ")")
    return f"""d <- {table}; run <- function(d) {{ force(d); set.seed(7); {call} }}
        trace <- capture.output(made <- run(d)); next_draw <- runif(1); fitted <- unname(fitted(made))
        drift <- drift_of(function(d) fitted(run(d)), d, all.vars(({formula})[[2]]), fitted, 3)
        fit <- NULL; extra <- c(made[intersect(c('wts', 'value', 'convergence', 'lev', 'edf'), names(made))],
          list(data = d, fitted = fitted, drift = drift, trace = trace, next_draw = next_draw))"""


# Where inputs are in the hundred thousands or saturate every unit, one bit of them is lost in the sums over the rows.
# R then shows its drift when the same rows come in another order.
REORDERED = {
    "huge inputs": ("Boston", "factor(chas) ~ . + I(tax^2)", {"maxit": 15}),
    "saturated units": (*RAW_PIMA, {"size": 2, "decay": 0.1, "maxit": 20}),
}
REORDERING = """
    reordered <- function(seed) { set.seed(seed); rows <- sample(nrow(d)); fitted(run(d[rows, ]))[order(rows), ] }
    extra$drift <- max(abs(sapply(1:5, reordered) - c(fitted)))"""
CODE = {name: r_code(*case) for name, case in CASES.items()}
CODE |= {name: r_code(*case) + REORDERING for name, case in REORDERED.items()}
FITS = Fits("nnet_training", CODE, SETUP)


def fitted_values(model, table, shape):
    outputs = model.predict_proba(table).to_numpy()[:, -shape[1] :] if model.classes else model.predict(table)
    return outputs.reshape(shape)


@pytest.mark.parametrize("name", CODE)
def test_it_fits_as_r_does(saved_by_r, name, capsys):
    (_, formula, arguments), answer, random = (CASES | REORDERED)[name], saved_by_r(FITS, name).extra, r.Random(7)
    model = (nnet if "size" in arguments else multinom)(formula, answer["data"], **arguments, seed=random, trace=True)
    expected = np.asarray(answer["fitted"])
    assert_within_drift(fitted_values(model, answer["data"].dropna(), expected.shape), expected, answer["drift"])
    assert random.runif(1)[0] == answer["next_draw"]
    assert getattr(model, "edf", None) == answer.get("edf")
    if arguments.get("maxit") == 0:
        assert_array_equal(model.wts, answer["wts"])
    if answer["drift"] < TOLERANCE / 100:
        assert capsys.readouterr().out.splitlines() == np.ravel(answer["trace"]).tolist()
        assert model.convergence == answer["convergence"]
        assert model.value == pytest.approx(answer["value"], rel=1e-9)
        assert_allclose(model.wts, answer["wts"], rtol=1e-6, atol=1e-7)


def test_most_cases_are_calm_enough_to_show_a_fault(saved_by_r):
    drifts = np.array([saved_by_r(FITS, name).made["extra"]["drift"].item() for name in CASES])
    assert (drifts < 1e-7).sum() >= 30


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(600, 3)), columns=["a", "b", "c"])
    amount = table.a * table.b + table.c + rng.normal(size=600)
    return table.assign(amount=amount, share=1 / (1 + np.exp(-amount)), band=pd.qcut(amount, 3, ["low", "mid", "high"]))


def test_both_forms_of_the_inverse_hessian_take_the_same_path(table, monkeypatch):
    as_matrix = nnet("band ~ a + b + c", table, size=2, decay=1, seed=1)
    monkeypatch.setattr(optimizer, "MOST_WEIGHTS_FOR_A_MATRIX", 0)
    assert_allclose(nnet("band ~ a + b + c", table, size=2, decay=1, seed=1).wts, as_matrix.wts, atol=1e-7)


@pytest.mark.parametrize(("fit", "arguments"), [(nnet, {"size": 2, "maxit": 10, "seed": 1}), (multinom, {})])
def test_x_and_y_give_the_model_of_the_formula(table, tmp_path, fit, arguments):
    expected, x = fit("band ~ a + b + c", table, **arguments).predict_proba(table), table[["a", "b", "c"]]
    assert_allclose(fit(x=x.to_numpy(), y=table.band, **arguments).predict_proba(x.to_numpy()), expected, atol=1e-12)
    fit(x, table.band, **arguments).save(tmp_path / "model.nnport")
    pd.testing.assert_frame_equal(port.load(tmp_path / "model.nnport").predict_proba(table.iloc[:, ::-1]), expected)


@pytest.mark.parametrize(
    ("formula", "change", "message"),
    [
        ("band ~ a", lambda table: table.assign(a=table.a.mask(table.index < 4)), "4 rows"),
        ("band ~ a", lambda table: table[table.band != "mid"], "No row has the class 'mid'"),
        ("amount ~ a", lambda table: table, "pass linout=True"),
    ],
)
def test_what_r_passes_over_gets_a_notice(table, formula, change, message):
    with pytest.warns(Notice, match=message):
        nnet(formula, change(table), size=1, maxit=1)


@pytest.mark.parametrize(
    ("formula", "arguments", "message"),
    [
        ("band ~ a", {"size": 0}, "pass skip=True"),
        ("band ~ 1", {}, "no inputs"),
        ("band ~ a", {"size": 1.5}, "size is 1.5"),
        ("band ~ a", {"size": 10**7}, "the limit is 10,000,000"),
        ("band ~ a", {"decay": -1}, "decay is -1"),
        ("band ~ a", {"decay": [1, 2]}, "one for each weight"),
        ("band ~ a", {"wts": [1, 2]}, "8 finite values"),
        ("band ~ a", {"mask": [False] * 8}, "mask is False for every weight"),
        ("band ~ a", {"maxit": -1}, "maxit is -1"),
        ("factor(a > 0) ~ b", {"linout": True}, "Leave out linout"),
        ("factor(a > 100) ~ b", {}, "the same class"),
        ("amount ~ a", {"entropy": True}, "from 0 to 1"),
        ("share ~ a", {"entropy": True, "linout": True}, "either linout or entropy"),
        ("share ~ a", {"softmax": True}, "two or more classes"),
        ("I(amount * 1e200) ~ a", {"linout": True}, "overflows"),
    ],
)
def test_a_wrong_argument_is_named(table, formula, arguments, message):
    with pytest.raises(ValueError, match=message):
        nnet(formula, table, **{"size": 1} | arguments)


def test_x_must_be_complete_numbers(table):
    with pytest.raises(ValueError, match="unlike 'band'. Use a formula"):
        nnet(table[["a", "band"]], table.share, size=1)
    with pytest.raises(ValueError, match="x has a missing value"):
        nnet(table[["a"]].mask(table[["a"]] > 2), table.band, size=1)
