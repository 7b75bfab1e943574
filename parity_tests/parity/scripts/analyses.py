"""Whole analyses in R, each with a right translation as people write them, and a slip to plant in that."""

from typing import NamedTuple

DATA = """
write.csv(cbind(model = rownames(mtcars), mtcars), "cars.csv", row.names = FALSE)
write.csv(iris, "iris.csv", row.names = FALSE)
write.csv(airquality, "air.csv", row.names = FALSE)
write.csv(warpbreaks, "breaks.csv", row.names = FALSE)
gaps <- data.frame(g = c("a", NA, "b", "a", NA, "b"), v = c(1.5, 2.25, 3.5, 4.75, 5.5, 6.125))
write.csv(gaps, "gaps.csv", row.names = FALSE)
"""


class Analysis(NamedTuple):
    r: str
    python: str
    slip: tuple[str, str]  # the right text and the wrong one, whose first line is to be blamed
    blamed: str  # R's name for what differs there
    hint: str = ""  # a piece of it
    r_line: str = ""  # a piece of the line that is shown beside it


ANALYSES = {
    "summary statistics": Analysis(
        """
        d <- read.csv("cars.csv")
        centre <- mean(d$mpg)
        spread <- sd(d$mpg)
        cat(sprintf("%.2f +- %.2f\\n", centre, spread / sqrt(nrow(d))))
        """,
        """
        d = pd.read_csv("cars.csv")
        centre = d.mpg.mean()
        spread = np.std(d.mpg, ddof=1)
        print(f"{centre:.2f} +- {spread / np.sqrt(len(d)):.2f}")
        """,
        ("np.std(d.mpg, ddof=1)", "np.std(d.mpg)"),
        "spread",
        "ddof=1",
    ),
    "a regression with a factor and an interaction": Analysis(
        """
        cars <- read.csv("cars.csv")
        fit <- lm(mpg ~ wt * factor(cyl) + log(hp), data = cars)
        summary(fit)
        confint(fit)
        predict(fit, head(cars), interval = "confidence")
        """,
        """
        import statsmodels.formula.api as smf
        cars = pd.read_csv("cars.csv")
        fit = smf.ols("mpg ~ wt * C(cyl) + np.log(hp)", data=cars).fit()
        print(fit.summary())
        print(fit.conf_int())
        print(fit.get_prediction(cars.head(6)).summary_frame()[["mean", "mean_ci_lower", "mean_ci_upper"]])
        """,
        ("np.log(hp)", "np.sqrt(hp)"),
        "fit",
    ),
    "a regression on a matrix, under other names": Analysis(
        """
        cars <- read.csv("cars.csv")
        model <- lm(mpg ~ wt + hp, cars)
        print(round(coef(model), 3))
        cat("R2:", summary(model)$r.squared, "\\n")
        """,
        """
        import statsmodels.api as sm
        df = pd.read_csv("cars.csv")
        model = sm.OLS(df["mpg"], df[["hp", "wt"]].assign(const=1)).fit()
        print(model.params.round(3))
        print("R2: %.3f" % model.rsquared)
        """,
        (".assign(const=1)).fit()", ").fit()"),
        "model",
        "add_constant",
    ),
    "an unfitted model of the same name": Analysis(
        """
        d <- read.csv("iris.csv")
        model <- lm(Sepal.Length ~ Petal.Length + Species, d)
        summary(model)
        """,
        """
        import statsmodels.formula.api as smf
        d = pd.read_csv("iris.csv")
        d.columns = d.columns.str.replace(".", "_")
        model = smf.ols("Sepal_Length ~ Petal_Length + Species", d)
        results = model.fit()
        print(results.summary())
        """,
        ("model.fit()", "model.fit(cov_type='HC3')"),
        "model",
    ),
    "scikit-learn's regression": Analysis(
        """
        d <- read.csv("cars.csv")
        fit <- lm(mpg ~ wt + qsec, d)
        predicted <- predict(fit, data.frame(wt = c(2.5, 3.5), qsec = 18))
        """,
        """
        from sklearn.linear_model import LinearRegression
        d = pd.read_csv("cars.csv")
        fit = LinearRegression()
        fit.fit(d[["wt", "qsec"]], d["mpg"])
        predicted = fit.predict(pd.DataFrame({"wt": [2.5, 3.5], "qsec": 18}))
        """,
        ('d["mpg"])', 'd["mpg"], sample_weight=d.cyl)'),
        "fit",
    ),
    "logistic regression and what is computed from it": Analysis(
        """
        d <- read.csv("cars.csv")
        fit <- glm(am ~ wt + hp, binomial, d)
        summary(fit)
        odds <- exp(coef(fit))
        d$p <- predict(fit, type = "response")
        accuracy <- mean((d$p > 0.5) == d$am)
        """,
        """
        import statsmodels.formula.api as smf
        d = pd.read_csv("cars.csv")
        fit = smf.logit("am ~ wt + hp", d).fit()
        odds = np.exp(fit.params)
        d["p"] = fit.predict()
        accuracy = ((d.p > 0.5) == d.am).mean()
        """,
        ("fit.predict()", "fit.fittedvalues"),
        "d",
    ),
    "a penalty that R does not have": Analysis(
        """
        d <- read.csv("cars.csv")
        fit <- glm(vs ~ mpg, binomial, d)
        print(fit)
        """,
        """
        from sklearn.linear_model import LogisticRegression
        d = pd.read_csv("cars.csv")
        fit = LogisticRegression(C=np.inf, tol=1e-10).fit(d[["mpg"]], d.vs)
        """,
        ("(C=np.inf, tol=1e-10)", "()"),
        "fit",
        "penalised",
    ),
    "Poisson regression": Analysis(
        """
        d <- read.csv("breaks.csv")
        fit <- glm(breaks ~ wool + tension, family = poisson, data = d)
        coef(summary(fit))
        deviance(fit)
        """,
        """
        import statsmodels.api as sm
        d = pd.read_csv("breaks.csv")
        fit = sm.GLM.from_formula("breaks ~ wool + tension", d, family=sm.families.Poisson()).fit()
        print(pd.DataFrame({"b": fit.params, "se": fit.bse, "z": fit.tvalues, "p": fit.pvalues}))
        print(fit.deviance)
        """,
        ("families.Poisson()", "families.Gaussian()"),
        "fit",
    ),
    "analysis of variance": Analysis(
        """
        d <- read.csv("cars.csv")
        anova(lm(mpg ~ factor(cyl) + wt, d))
        summary(aov(mpg ~ factor(gear), d))
        """,
        """
        import statsmodels.api as sm
        import statsmodels.formula.api as smf
        from scipy import stats
        d = pd.read_csv("cars.csv")
        table = sm.stats.anova_lm(smf.ols("mpg ~ C(cyl) + wt", d).fit())
        print(table)
        print(stats.f_oneway(*(rows.mpg for _, rows in d.groupby("gear"))))
        """,
        ("d).fit())", "d).fit(), typ=2)"),
        "line 2",
        "typ=1",
    ),
    "a t-test that is only shown": Analysis(
        """
        d <- read.csv("cars.csv")
        t.test(mpg ~ am, data = d)
        """,
        """
        from scipy import stats
        d = pd.read_csv("cars.csv")
        res = stats.ttest_ind(d.mpg[d.am == 0], d.mpg[d.am == 1], equal_var=False)
        print(f"{res.pvalue:.4f}")
        """,
        (", equal_var=False)", ")"),
        "line 2",
        "Welch",
    ),
    "tests that are unpacked": Analysis(
        """
        d <- read.csv("cars.csv")
        counts <- table(d$vs, d$am)
        print(counts)
        chisq.test(counts)
        fisher.test(counts)
        """,
        """
        from scipy import stats
        d = pd.read_csv("cars.csv")
        counts = pd.crosstab(d.vs, d.am)
        chi2, p, dof, expected = stats.chi2_contingency(counts)
        odds, p = stats.fisher_exact(counts)
        """,
        ("contingency(counts)", "contingency(counts, correction=False)"),
        "line 4",
        "continuity",
    ),
    "other tests": Analysis(
        """
        d <- read.csv("cars.csv")
        cor.test(d$wt, d$mpg)
        shapiro.test(d$mpg)
        kruskal.test(mpg ~ cyl, d)
        binom.test(13, 32)
        ranks <- wilcox.test(mpg ~ vs, d, exact = FALSE)
        """,
        """
        from scipy import stats
        d = pd.read_csv("cars.csv")
        print(stats.pearsonr(d.wt, d.mpg))
        print(stats.shapiro(d.mpg).pvalue)
        print(stats.kruskal(*[rows.mpg for _, rows in d.groupby("cyl")]))
        print(stats.binomtest(13, 32))
        ranks = stats.mannwhitneyu(d.mpg[d.vs == 0], d.mpg[d.vs == 1])
        """,
        ("d.vs == 1])", "d.vs == 1], use_continuity=False)"),
        "ranks",
        "continuity",
    ),
    "a curve": Analysis(
        """
        d <- read.csv("cars.csv")
        curve <- nls(mpg ~ a + b / wt, d, start = list(a = 1, b = 10))
        summary(curve)
        """,
        """
        from scipy.optimize import curve_fit
        d = pd.read_csv("cars.csv")
        best, covariance = curve_fit(lambda wt, a, b: a + b / wt, d.wt, d.mpg, p0=[1, 10])
        """,
        ("a + b / wt", "a + b * wt"),
        "curve",
    ),
    "maximum likelihood": Analysis(
        """
        x <- read.csv("cars.csv")$wt
        nll <- function(p) -sum(dnorm(x, p[1], exp(p[2]), log = TRUE))
        opt <- optim(c(1, 0), nll, method = "BFGS")
        sigma <- exp(opt$par[2])
        """,
        """
        from scipy import optimize, stats
        x = pd.read_csv("cars.csv").wt
        def nll(p):
            return -stats.norm.logpdf(x, p[0], np.exp(p[1])).sum()
        opt = optimize.minimize(nll, [1, 0], method="BFGS")
        sigma = np.exp(opt.x[1])
        """,
        ("np.exp(opt.x[1])", "np.exp(opt.x[0])"),
        "sigma",
    ),
    "principal components": Analysis(
        """
        d <- read.csv("iris.csv")
        z <- scale(d[, 1:4])
        pca <- prcomp(z)
        share <- pca$sdev^2 / sum(pca$sdev^2)
        """,
        """
        from sklearn.decomposition import PCA
        d = pd.read_csv("iris.csv")
        x = d.iloc[:, :4]
        z = (x - x.mean()) / x.std()
        components = PCA().fit(z)
        share = components.explained_variance_ratio_
        """,
        ("explained_variance_ratio_", "explained_variance_"),
        "share",
        "factor",
    ),
    "a pipeline": Analysis(
        """
        library(dplyr)
        d <- read.csv("cars.csv")
        by_cyl <- d %>%
          filter(hp > 110) %>%
          mutate(ratio = hp / wt) %>%
          group_by(cyl) %>%
          summarise(m = mean(ratio), n = n())
        print(by_cyl)
        """,
        """
        d = pd.read_csv("cars.csv")
        by_cyl = (
            d.query("hp > 110")
            .assign(ratio=lambda t: t.hp / t.wt)
            .groupby("cyl")
            .agg(n=("ratio", "size"), m=("ratio", "mean"))
        )
        """,
        ("t.hp / t.wt", "t.hp * t.wt"),
        "by_cyl",
        r_line="mutate",
    ),
    "R's own pipe beside statements": Analysis(
        """
        library(dplyr)
        air <- read.csv("air.csv") |>
          filter(!is.na(Ozone)) |>
          filter(Temp > 70) |>
          mutate(celsius = (Temp - 32) / 1.8) |>
          select(Month, Ozone, celsius)
        head(air)
        """,
        """
        air = pd.read_csv("air.csv")
        air = air.dropna(subset="Ozone")
        air = air[air.Temp > 70]
        air["celsius"] = (air.Temp - 32) / 1.8
        air = air[["Month", "Ozone", "celsius"]]
        print(air.head())
        """,
        ("air.Temp > 70", "air.Temp >= 70"),
        "air",
        r_line="Temp > 70",
    ),
    "missing keys": Analysis(
        """
        library(dplyr)
        d <- read.csv("gaps.csv")
        d %>% group_by(g) %>% summarise(total = sum(v))
        """,
        """
        d = pd.read_csv("gaps.csv")
        totals = d.groupby("g", dropna=False).agg(total=("v", "sum"))
        """,
        (", dropna=False)", ")"),
        "line 3",
        "dropna=False",
    ),
    "a merge": Analysis(
        """
        d <- read.csv("cars.csv")[, c("model", "mpg")]
        powers <- read.csv("cars.csv")[c(20, 1, 3, 9), c("model", "hp")]
        both <- merge(d, powers)
        """,
        """
        cars = pd.read_csv("cars.csv")
        d = cars[["model", "mpg"]]
        powers = cars.loc[[19, 0, 2, 8], ["model", "hp"]]
        both = d.merge(powers, sort=True)
        """,
        (", sort=True)", ")"),
        "both",
        "sort=True",
    ),
    "files": Analysis(
        """
        d <- read.csv("air.csv")
        means <- aggregate(Wind ~ Month, d, mean)
        write.csv(means, "means.csv")
        jsonlite::write_json(list(rows = nrow(d), wind = max(d$Wind)), "facts.json", auto_unbox = TRUE)
        writeLines(paste("Months:", nrow(means)), "note.txt")
        """,
        """
        import json
        from pathlib import Path
        air = pd.read_csv("air.csv")
        out = air.groupby("Month", as_index=False).Wind.mean()
        out.to_csv("means.csv", index=False)
        with open("facts.json", "w") as file:
            json.dump({"wind": air.Wind.max(), "rows": len(air)}, file)
        Path("note.txt").write_text(f"Months: {len(out)}\\n")
        """,
        (".Wind.mean()", ".Wind.median()"),
        "means",
    ),
    "a loop that fills a vector": Analysis(
        """
        y <- read.csv("air.csv")$Wind
        smooth <- numeric(length(y))
        level <- y[1]
        for (i in seq_along(y)) {
          error <- y[i] - level
          level <- level + 0.3 * error
          smooth[i] <- level
        }
        plot(smooth)
        """,
        """
        import matplotlib.pyplot as plt
        y = pd.read_csv("air.csv").Wind.to_numpy()
        smooth = np.empty(len(y))
        level = y[0]
        for i in range(len(y)):
            error = y[i] - level
            level += 0.3 * error
            smooth[i] = level
        plt.plot(smooth)
        plt.show()
        """,
        ("+= 0.3 * error", "+= 0.7 * error"),
        "level",
    ),
    "a loop with a turn too few": Analysis(
        """
        balance <- 1000
        for (year in 1:30) balance <- balance * 1.035
        balance
        """,
        """
        balance = 1000
        for year in range(1, 31):
            balance *= 1.035
        print(round(balance, 2))
        """,
        ("range(1, 31)", "range(1, 30)"),
        "year",
    ),
    "values that a loop prints": Analysis(
        """
        d <- read.csv("cars.csv")
        for (k in c(4, 6, 8)) {
          m <- median(d$hp[d$cyl == k])
          cat("cylinders", k, "median", m, "mean", mean(d$mpg[d$cyl == k]), "\\n")
        }
        """,
        """
        d = pd.read_csv("cars.csv")
        for k, rows in d.groupby("cyl"):
            m = rows.hp.median()
            print(f"cylinders {k} median {m} mean {rows.mpg.mean():.2f}")
        """,
        ("rows.hp.median()", "rows.hp.mean()"),
        "m",
    ),
    "names that are used again": Analysis(
        """
        d <- read.csv("cars.csv")
        model <- lm(mpg ~ wt, d)
        print(model)
        model <- lm(qsec ~ hp, d)
        print(model)
        """,
        """
        import statsmodels.formula.api as smf
        df = pd.read_csv("cars.csv")
        model = smf.ols("mpg ~ wt", df).fit()
        print(model.params)
        model = smf.ols("qsec ~ hp", df).fit()
        print(model.params)
        """,
        ("mpg ~ wt", "mpg ~ disp"),
        "model",
        r_line="mpg ~ wt",
    ),
    "a main function": Analysis(
        """
        standardise <- function(x) (x - mean(x)) / sd(x)
        d <- read.csv("cars.csv")
        z <- standardise(d$hp)
        outliers <- d$model[abs(z) > 1.5]
        centre <- mean(z)
        """,
        """
        import sys
        def standardise(x):
            return (x - x.mean()) / x.std(ddof=1)
        def main():
            d = pd.read_csv("cars.csv")
            z = standardise(d.hp)
            outliers = d.model[z.abs() > 1.5].tolist()
            centre = z.mean()
        if __name__ == "__main__":
            sys.exit(main())
        """,
        ("z.abs() > 1.5", "z.abs() > 1.2"),
        "outliers",
    ),
    "matrices": Analysis(
        """
        d <- read.csv("cars.csv")
        X <- cbind(1, d$wt, d$hp)
        beta <- solve(t(X) %*% X, t(X) %*% d$mpg)
        residual <- d$mpg - X %*% beta
        se <- sqrt(diag(sum(residual^2) / (nrow(X) - 3) * solve(t(X) %*% X)))
        """,
        """
        d = pd.read_csv("cars.csv")
        X = np.column_stack([np.ones(len(d)), d.wt, d.hp])
        beta = np.linalg.solve(X.T @ X, X.T @ d.mpg)
        fitted = X @ beta
        residual = d.mpg - fitted
        se = np.sqrt(np.diag(residual @ residual / (len(X) - 3) * np.linalg.inv(X.T @ X)))
        """,
        ("d.mpg - fitted", "d.mpg + fitted"),
        "residual",
    ),
    "data.table beside polars": Analysis(
        """
        library(data.table)
        dt <- fread("cars.csv")
        dt[, power := hp / wt]
        strongest <- dt[order(-power)][1:5, .(model, power)]
        """,
        """
        import polars as pl
        dt = pl.read_csv("cars.csv")
        dt = dt.with_columns(power=pl.col("hp") / pl.col("wt"))
        strongest = dt.sort("power", descending=True).head(5).select("model", "power")
        """,
        ('/ pl.col("wt")', '/ pl.col("disp")'),
        "dt",
    ),
}
