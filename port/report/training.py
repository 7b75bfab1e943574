"""What `train` found, in words."""

from port.errors import counted
from port.report.document import Document, Section
from port.report.scores import headline, scores_grid
from port.tabular.fitting import Trained


def training_report(trained: Trained, saved_as: str) -> str:
    model, held_out = trained.model, counted(trained.held_out, "held-out row")
    if model.training.rows == trained.rows:
        fitted = f"It was then fitted again on all {trained.rows:,} rows, and saved as {saved_as}."
    else:
        fitted = f"It was fitted on the other {model.training.rows:,} rows, and saved as {saved_as}."
    sentences = [
        f"A {model.kind} model: {model.target}.",
        headline(model, trained.scores, trained.guessing, held_out),
        fitted,
    ]
    scores = Section(f"Scores on the {held_out}", [scores_grid(model, trained.scores, trained.guessing)])
    rules = f"\n\nRules\n{model.rules()}" if model.kind == "tree" else ""
    return f"{Document('Training', sentences, [scores])}{rules}"
