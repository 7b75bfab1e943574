"""Scores in words and tables."""

import math

from port.metrics import Scores
from port.report.document import Grid
from port.tabular.model import TableModel

NAMES = {"rmse": "RMSE", "mae": "MAE", "r2": "R squared", "f1": "F1", "roc_auc": "area under ROC"}


def name_of(key: str) -> str:
    return NAMES.get(key, key.replace("_", " "))


def number(value: float | None) -> str:
    if value is None or math.isnan(value):
        return "undefined"
    if abs(value) >= 1000:
        return f"{value:,.0f}"
    return f"{value:.3f}" if 0.01 <= abs(value) < 10 or not value else f"{value:.4g}"


def short(text: object, most: int = 40) -> str:
    return str(text) if len(str(text)) <= most else str(text)[: most - 3] + "..."


def guess_of(model: TableModel) -> str:
    guess = model.training.guess
    return repr(short(model.classes[guess.index(max(guess))])) if model.classes else "the mean"


def scores_grid(model: TableModel, scores: Scores, guessing: Scores) -> Grid:
    rows = [(name_of(key), number(value), number(guessing[key])) for key, value in scores.items()]
    return Grid(("", "the model", f"always {guess_of(model)}"), rows)


def headline(model: TableModel, scores: Scores, guessing: Scores, rows: str) -> str:
    """`rows` says which rows, such as "200 test rows"."""
    if not model.classes:
        ours, guessed = number(scores["rmse"]), number(guessing["rmse"])
        return f"On {rows}, its typical error (RMSE) is {ours}; always guessing the mean gives {guessed}."
    sentence = (
        f"On {rows}, it is right for {scores['accuracy']:.1%}; "
        f"always saying {guess_of(model)} is right for {guessing['accuracy']:.1%}."
    )
    if model.target.positive is None or math.isnan(scores["recall"]):
        return sentence
    return f"{sentence} It finds {scores['recall']:.0%} of the {short(model.classes[model.target.positive])!r} rows."
