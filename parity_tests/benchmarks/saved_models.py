"""Models saved in R: `nnport predict` beside Rscript doing readRDS, read.csv, predict and write.csv."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import port
from parity_tests.benchmarks.harness import Case, in_r, nnport, process

FOLDER = Path(tempfile.gettempdir(), "nnport-benchmark-saved-models")
TRAINING_ROWS = 2_000
BY_TYPE = 'predict(fit, rows, type = "prob")'
MATRIX = "model.matrix(y ~ ., rows)[, -1]"
MATRIX_FLAGS = ("--formula", "y ~ .", "--levels", "region=east,north,south,west", "--levels", "plan=basic,plus")
# For each model: its package, the call that fits it, and R's probability of the second class or of both.
MODELS = {
    "nnet": ("nnet", "nnet(y ~ ., rows, size = 10, decay = 0.1, trace = FALSE)", "predict(fit, rows)"),
    "neuralnet": (
        "neuralnet",
        "neuralnet(y ~ x0 + x1 + x2 + x3 + x4 + x5 + x6 + x7, rows, c(5, 3), threshold = 3, linear.output = FALSE)",
        "predict(fit, rows)",
    ),
    "glm": ("stats", "glm(y ~ ., binomial, rows)", 'predict(fit, rows, type = "response")'),
    "caret": (
        "caret",
        'train(y ~ ., rows, method = "nnet", preProcess = c("center", "scale"), trace = FALSE, '
        'trControl = trainControl("none"), tuneGrid = data.frame(size = 5, decay = 0.1))',
        BY_TYPE,
    ),
    "rpart": ("rpart", "rpart(y ~ ., rows, cp = 0.001)", BY_TYPE),
    "randomForest": ("randomForest", "randomForest(y ~ ., rows)", BY_TYPE),
    "ranger": ("ranger", "ranger(y ~ ., rows, probability = TRUE)", "predict(fit, rows)$predictions"),
    "glmnet": (
        "glmnet",
        f'cv.glmnet({MATRIX}, rows$y, family = "binomial")',
        f'predict(fit, {MATRIX}, type = "response")',
    ),
    "gbm": (
        "gbm",
        'gbm(as.numeric(y == "yes") ~ ., "bernoulli", rows, n.trees = 500, interaction.depth = 3)',
        'predict(fit, rows, 500, type = "response")',
    ),
    "xgboost": ("xgboost", f"xgboost({MATRIX}, rows$y, nrounds = 100)", f"predict(fit, {MATRIX})"),
    "lda": ("MASS", "lda(y ~ ., rows)", "predict(fit, rows)$posterior"),
    "qda": ("MASS", "qda(y ~ ., rows)", "predict(fit, rows)$posterior"),
    "svm": (
        "e1071",
        "svm(y ~ ., rows, probability = TRUE)",
        'attr(predict(fit, rows, probability = TRUE), "probabilities")',
    ),
    "naiveBayes": ("e1071", "naiveBayes(y ~ ., rows)", 'predict(fit, rows, type = "raw")'),
    "workflow": (
        "workflows",
        "parsnip::fit(workflow(recipes::recipe(y ~ ., rows) |> recipes::step_dummy(region, plan) |> "
        "recipes::step_normalize(recipes::all_predictors()), parsnip::logistic_reg()), rows)",
        BY_TYPE,
    ),
}


def rows_file(count):
    """Eight numeric columns, two factors, and a noisy label that depends on some of each."""
    path = FOLDER / f"{count}.csv"
    if not path.exists():
        FOLDER.mkdir(exist_ok=True)
        rng = np.random.default_rng(count)
        x = rng.normal(size=(count, 8)).round(4)
        region, plan = rng.choice(["north", "south", "east", "west"], count), rng.choice(["basic", "plus"], count)
        score = x[:, 0] * x[:, 1] + np.sin(2 * x[:, 2]) - x[:, 3] + (region == "east") + rng.normal(size=count)
        table = pd.DataFrame(x).add_prefix("x").assign(region=region, plan=plan, y=np.where(score > 0, "yes", "no"))
        table.to_csv(path, index=False)
    return path


def r_script(model, rows, code):
    reading = f'rows <- read.csv("{rows_file(rows)}", stringsAsFactors = TRUE)'
    return process("Rscript", "--vanilla", "-e", f"library({MODELS[model][0]}); {reading}; {code}")


def fit_file(model):
    path = FOLDER / f"{model}.rds"
    if not path.exists():
        r_script(model, TRAINING_ROWS, f'set.seed(1); saveRDS({MODELS[model][1]}, "{path}")')()
    return path


def our_command(model, rows):
    flags = MATRIX_FLAGS if MATRIX in MODELS[model][1] else ()
    return nnport("predict", fit_file(model), rows_file(rows), "--out", FOLDER / "ours.csv", *flags)


def r_command(model, rows):
    """It writes what nnport does: the class, and both probabilities."""
    code = f"""fit <- readRDS("{fit_file(model)}"); p <- unname(as.matrix({MODELS[model][2]}));
      if (ncol(p) == 1) p <- cbind(1 - p, p);
      answers <- data.frame(prediction = levels(rows$y)[max.col(p, "first")], p);
      write.csv(answers, "{FOLDER / "r.csv"}", row.names = FALSE)"""
    return r_script(model, rows, " ".join(code.split()))


def importing_pandas():
    return process(sys.executable, "-c", "import pandas")


def our_loading(model):
    return partial(port.read_rds, fit_file(model))


def path_for_r(model):
    return [str(fit_file(model))]


CASES = [
    *(
        Case(
            f"nnport predict, {model} from R",
            "200,000 rows",
            partial(our_command, model, 200_000),
            {"Rscript": partial(r_command, model, 200_000)},
        )
        for model in MODELS
    ),
    *(
        Case(
            f"nnport predict, {model} from R",
            "1,000 rows",
            partial(our_command, model, 1_000),
            {"importing pandas alone": importing_pandas},
        )
        for model in ("glm", "caret")
    ),
    *(
        Case(
            f"read_rds, {model}",
            "500 trees",
            partial(our_loading, model),
            {"R's readRDS": in_r("", "readRDS(inputs[[1]])", partial(path_for_r, model))},
        )
        for model in ("randomForest", "ranger")
    ),
]
