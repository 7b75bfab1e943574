"""Small R functions of the kinds that analysts write, each with a right translation and a slip.

`#!` marks the line to blame on each side. The slip replaces a piece of the right translation.
"""

from dataclasses import dataclass
from textwrap import dedent

R_DATA = """
set.seed(7)
x <- c(round(rnorm(19, 50, 10), 1), 140)
gappy <- c(4.5, NA, 9, 1.25, NA, 7, 3)
words <- c("banana", "Cherry", "apple", "Date")
people <- data.frame(team = c("b", "a", "b", "c", "a", "c", "b"), pay = c(10.5, 22, 31, 18, 40, 7.25, 13),
                     age = c(31L, 45L, 28L, 50L, 39L, 22L, 60L))
"""
PYTHON_IMPORTS = "import numpy as np\nimport pandas as pd\nfrom port.r.collation import sort_key\nfrom port import r\n"


@dataclass(frozen=True)
class Example:
    r: str
    python: str
    slip: tuple[str, str]
    variable: str
    hint: str | None = None  # a piece of it; None where no hint may be given

    def translation(self, wrong):
        assert self.python.count(self.slip[0]) == 1
        return dedent(self.python.replace(*self.slip) if wrong else self.python)


GALLERY = {
    "standardise": Example(
        """
        standardise <- function(x) {
          centre <- mean(x)
          spread <- sd(x)  #!
          (x - centre) / spread
        }
        standardise(x)
        """,
        """
        def standardise(x):
            centre = x.mean()
            spread = x.std(ddof=1)  #!
            return (x - centre) / spread
        """,
        ("ddof=1", ""),
        "spread",
        "ddof=1",
    ),
    "winsor": Example(
        """
        winsor <- function(x,
                           p = 0.05) {  #!
          limits <- quantile(x, c(p, 1 - p))
          pmin(pmax(x, limits[1]), limits[2])
        }
        winsor(x, 0.2); winsor(x)
        """,
        """
        def winsor(
            x,
            p=0.05,  #!
        ):
            limits = np.quantile(x, [p, 1 - p])
            return np.clip(x, *limits)
        """,
        ("0.05", "0.15"),
        "p",
    ),
    "peak": Example(
        """
        peak <- function(x) {
          at <- which.max(x)  #!
          list(at = at, share = at / length(x))
        }
        peak(x)
        """,
        """
        def peak(x):
            at = np.argmax(x) + 1  #!
            return {"at": at, "share": at / len(x)}
        """,
        (" + 1", ""),
        "at",
        "from 1",
    ),
    "largest.gap": Example(
        """
        largest.gap <- function(x) {
          sorted <- sort(x)
          at <- which.max(diff(sorted))
          middle <- (sorted[at] + sorted[at + 1]) / 2  #!
          middle
        }
        largest.gap(x)
        """,
        """
        def largest_gap(x):
            sorted = np.sort(x)
            at = np.argmax(np.diff(sorted))
            middle = (sorted[at] + sorted[at + 1]) / 2.0  #!
            return middle
        """,
        ("/ 2.0", "// 2"),
        "middle",
    ),
    "by.quarter": Example(
        """
        by.quarter <- function(x) {
          grid <- matrix(x, nrow = 4)  #!
          rowMeans(grid)
        }
        by.quarter(x)
        """,
        """
        def by_quarter(x):
            grid = x.reshape((4, -1), order="F")  #!
            return grid.mean(axis=1)
        """,
        (', order="F"', ""),
        "grid",
        "by column",
    ),
    "centre": Example(
        """
        centre <- function(x, na.rm = TRUE) {
          level <- mean(x, na.rm = na.rm)  #!
          x - level
        }
        centre(x); centre(gappy, na.rm = TRUE)
        """,
        """
        def centre(x, na_rm=True):
            level = np.nanmean(x)  #!
            return x - level
        """,
        ("nanmean", "mean"),
        "level",
        "skips the missing",
    ),
    "total": Example(
        """
        total <- function(x) {
          amount <- sum(x)  #!
          amount * 1.2
        }
        total(x); total(gappy)
        """,
        """
        def total(x: pd.Series):
            amount = x.sum(skipna=False)  #!
            return amount * 1.2
        """,
        ("skipna=False", ""),
        "amount",
        "keeps the missing",
    ),
    "menu": Example(
        """
        menu <- function(words) {
          on.exit(message("done"))
          sorted <- words[order(tolower(words))]  #!
          paste(sorted, collapse = ", ")
        }
        menu(words)
        """,
        """
        def menu(words: list[str]):
            sorted_ = sorted(words, key=sort_key)  #!
            return ", ".join(sorted_)
        """,
        (", key=sort_key", ""),
        "sorted",
        "sorted differently",
    ),
    "boot.se": Example(
        """
        boot.se <- function(x, B = 30) {
          means <- numeric(B)
          for (b in 1:B) {
            rows <- sample(length(x), replace = TRUE)  #!
            means[b] <- mean(x[rows])
          }
          sd(means)
        }
        boot.se(x)
        """,
        """
        def boot_se(x, B=30, rng=None):
            means = []
            for b in range(B):
                rows = rng.sample(len(x), replace=True)  #!
                means.append(x[rows - 1].mean())
            return np.std(means, ddof=1)
        """,
        ("rng.sample(len(x), replace=True)", "r.Random(b).sample(len(x), replace=True)"),
        "rows",
        "random stream",
    ),
    "smooth": Example(
        """
        smooth <- function(x, alpha = 0.3) {
          out <- numeric(length(x))
          level <- x[1]
          for (i in seq_along(x)) {
            level <- alpha * x[i] + (1 - alpha) * level  #!
            out[i] <- level
          }
          out
        }
        smooth(x)
        """,
        """
        def smooth(x, alpha=0.3):
            out = np.empty(len(x))
            level = x[0]
            for i in range(len(x)):
                level = alpha * x[i] + (1 - alpha) * level  #!
                out[i] = level
            return out
        """,
        ("(1 - alpha)", "(1.1 - alpha)"),
        "level",
    ),
    "drawdown": Example(
        """
        drawdown <- function(x) {
          worst <- 0
          for (i in 1:length(x)) {  #!
            rise <- x[i] - min(x[1:i])
            if (rise > worst) worst <- rise
          }
          worst
        }
        drawdown(x)
        """,
        """
        def drawdown(x):
            worst = 0
            for i in range(len(x) - 0):  #!
                rise = x[i] - min(x[: i + 1])
                if rise > worst:
                    worst = rise
            return worst
        """,
        ("- 0", "- 1"),
        "i",
    ),
    "ols": Example(
        """
        ols <- function(d) {
          X <- cbind(one = 1, age = d$age)
          beta <- drop(solve(crossprod(X), crossprod(X, d$pay)))
          rss <- sum((d$pay - X %*% beta)^2)
          sigma2 <- rss / (nrow(X) - ncol(X))  #!
          list(coef = cbind(estimate = beta, se = sqrt(diag(solve(crossprod(X))) * sigma2)), n.obs = nrow(d))
        }
        ols(people)
        """,
        """
        def ols(d):
            X = np.column_stack([np.ones(len(d)), d["age"]])
            beta, rss, *_ = np.linalg.lstsq(X, d["pay"])
            sigma2 = rss[0] / (len(X) - 2)  #!
            se = np.sqrt(np.diag(np.linalg.inv(X.T @ X)) * sigma2)
            return {"coef": pd.DataFrame({"estimate": beta, "se": se}), "n_obs": len(d)}
        """,
        ("- 2)", "- 3)"),
        "sigma2",
    ),
    "team.spread": Example(
        """
        team.spread <- function(d) {
          spreads <- tapply(d$pay, d$team, sd)  #!
          spreads / 2
        }
        team.spread(people)
        """,
        """
        def team_spread(d):
            spreads = d.groupby("team")["pay"].std()  #!
            return spreads / 2
        """,
        ("std()", "std(ddof=0)"),
        "spreads",
        "n - 1",
    ),
    "shares": Example(
        """
        shares <- function(g) {
          counts <- table(g)  #!
          counts / sum(counts)
        }
        shares(people$team)
        """,
        """
        def shares(g):
            counts = pd.Series(g).value_counts().sort_index()  #!
            return counts / counts.sum()
        """,
        (".sort_index()", ""),
        "counts",
        "another order",
    ),
    "seniors": Example(
        """
        seniors <- function(d, from) {
          started <- Sys.time()
          kept <- d[d$age >= from, ]  #!
          kept$band <- cut(kept$age, c(0, 45, 100))
          kept[order(-kept$pay), ]
        }
        seniors(people, 39)
        """,
        """
        def seniors(d, from_):
            started = pd.Timestamp.now()
            kept = d[d["age"] >= from_].copy()  #!
            kept["band"] = pd.cut(kept["age"], [0, 45, 100])
            return kept.sort_values("pay", ascending=False)
        """,
        (">=", ">"),
        "kept",
    ),
    "log.loss": Example(
        """
        log.loss <- function(y, p) {
          terms <- y * log(p) + (1 - y) * log(1 - p)
          -mean(terms)  #!
        }
        log.loss(c(1, 0, 1), c(0.8, 0.3, 0.6))
        """,
        """
        def log_loss(truth, probability):
            terms = np.where(truth == 1, np.log(probability), np.log1p(-probability))
            return -np.mean(terms)  #!
        """,
        ("-np.mean", "np.mean"),
        "return value",
        "wrong sign",
    ),
    "grade": Example(
        """
        grade <- function(score) {
          if (score > 60)
            label <- "high"
          else
            label <- "low"  #!
          toupper(label)
        }
        sapply(x, grade)
        """,
        """
        def grade(score):
            if score > 60:
                label = "high"
            else:
                label = "low"  #!
            return label.upper()
        """,
        ('"low"', '"lo"'),
        "label",
    ),
    "days.open": Example(
        """
        days.open <- function(opened, closed) {
          days <- as.numeric(closed - opened) + 1  #!
          data.frame(opened, weeks = days / 7)
        }
        days.open(as.Date(c("2024-01-05", "2024-02-27")), as.Date("2024-03-02"))
        """,
        """
        def days_open(opened, closed):
            days = (closed - opened).days + 1  #!
            return pd.DataFrame({"opened": opened, "weeks": days / 7})
        """,
        (" + 1", ""),
        "days",
    ),
    "root": Example(
        """
        root <- function(x) {
          if (x < 0) stop("negative")  #!
          sqrt(x)
        }
        root(4); try(root(-1), silent = TRUE)
        """,
        """
        def root(x):
            if x < 0:
                raise ValueError("negative")
            return np.sqrt(x)  #!
        """,
        ("x < 0", "x < -5"),
        "return value",
    ),
    "interval": Example(
        """
        interval <- function(x) {
          mean(x) + c(-2, 2) * sd(x) / sqrt(length(x))  #!
        }
        interval(x)
        """,
        """
        def interval(x):
            margin = 2 * np.std(x, ddof=1) / np.sqrt(len(x))  #!
            return x.mean() - margin, x.mean() + margin
        """,
        (", ddof=1", ""),
        "return value",
        "ddof=1",
    ),
    "newton": Example(
        """
        newton <- function(a) {
          x <- a; turns <- 0
          repeat {
            step <- (x^2 - a) / (2 * x)  #!
            x <- x - step; turns <- turns + 1
            if (abs(step) < 1e-10) break
          }
          c(root = x, turns = turns)
        }
        newton(10)
        """,
        """
        def newton(a):
            x, turns, step = a, 0, 1
            while abs(step) >= 1e-10:
                step = (x**2 - a) / (2 * x)  #!
                x -= step
                turns += 1
            return {"root": x, "turns": turns}
        """,
        ("(2 * x)", "(2 * x + 1.7)"),
        "step",
    ),
    "large.teams": Example(
        """
        large.teams <- function(d) {
          out <- aggregate(pay ~ team, d, median) |> subset(pay > 12)  #!
          out
        }
        large.teams(people)
        """,
        """
        def large_teams(d):
            out = d.groupby("team", as_index=False)["pay"].median()  #!
            out = out[out["pay"] > 12]
            return out
        """,
        ("median", "mean"),
        "out",
    ),
    "distances": Example(
        """
        distances <- function(a, b) {
          gaps <- outer(a, b, "-")  #!
          abs(gaps)
        }
        distances(x[1:3], x[4:8])
        """,
        """
        def distances(a, b):
            gaps = a[:, None] - b  #!
            return np.abs(gaps)
        """,
        ("a[:, None] - b", "a - b[:, None]"),
        "gaps",
        "transposed",
    ),
}
