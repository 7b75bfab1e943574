"""Simulations in R, each with a translation that uses Python's own generators, and a slip to plant in that."""

from parity_tests.parity.scripts.analyses import Analysis

SIMULATIONS = {
    "a bootstrap, vectorised": Analysis(
        """
        x <- read.csv("cars.csv")$mpg
        set.seed(1)
        means <- replicate(500, mean(sample(x, replace = TRUE)))
        quantile(means, c(0.025, 0.975))
        """,
        """
        x = pd.read_csv("cars.csv").mpg.to_numpy()
        rng = np.random.default_rng(7)
        means = rng.choice(x, size=(500, len(x))).mean(axis=1)
        print(np.quantile(means, [0.025, 0.975]))
        """,
        ("(500, len(x))", "(500, len(x) - 1)"),
        "means",
        "as many",
    ),
    "the boot package": Analysis(
        """
        x <- read.csv("cars.csv")$wt
        result <- boot::boot(x, function(x, i) median(x[i]), R = 200)
        se <- sd(result$t)
        """,
        """
        x = pd.read_csv("cars.csv").wt.to_numpy()
        rows = np.random.randint(0, len(x), (200, len(x)))
        se = np.median(x[rows], axis=1).std(ddof=1)
        """,
        ("0, len(x),", "0, len(x) - 1,"),
        "result",
        "items=32",
    ),
    "a permutation test": Analysis(
        """
        d <- read.csv("cars.csv")
        gap <- function(g) mean(d$mpg[g == 1]) - mean(d$mpg[g == 0])
        gaps <- numeric(300)
        for (b in 1:300) gaps[b] <- gap(sample(d$am))
        p <- mean(abs(gaps) >= 3)
        """,
        """
        d = pd.read_csv("cars.csv")
        def gap(g):
            return d.mpg[g == 1].mean() - d.mpg[g == 0].mean()
        rng = np.random.default_rng()
        gaps = [gap(rng.permutation(d.am)) for _ in range(300)]
        p = np.mean(np.abs(gaps) >= 3)
        """,
        ("rng.permutation(d.am)", "rng.choice(d.am, len(d))"),
        "gaps",
        "replace=False",
    ),
    "a power study": Analysis(
        """
        rejects <- function(n, shift) t.test(rnorm(n), rnorm(n, shift))$p.value < 0.05
        power <- mean(replicate(200, rejects(20, 0.8)))
        """,
        """
        from scipy import stats
        hits = 0
        for _ in range(200):
            control = stats.norm.rvs(size=20)
            treated = np.random.normal(0.8, 1, 20)
            hits += stats.ttest_ind(control, treated, equal_var=False).pvalue < 0.05
        power = hits / 200
        """,
        ("normal(0.8, 1, 20)", "normal(0.5, 1, 20)"),
        "power",
        "loc=0.8",
    ),
    "a Gibbs sampler": Analysis(
        """
        y <- read.csv("cars.csv")$wt
        n <- length(y)
        draws <- matrix(0, 400, 2)
        tau <- 1
        for (i in 1:400) {
          mu <- rnorm(1, mean(y), sqrt(1 / (n * tau)))
          tau <- rgamma(1, n / 2, rate = sum((y - mu)^2) / 2)
          draws[i, ] <- c(mu, tau)
        }
        colMeans(draws)
        """,
        """
        y = pd.read_csv("cars.csv").wt.to_numpy()
        n = len(y)
        rng = np.random.default_rng(1)
        draws = np.zeros((400, 2))
        tau = 1
        for i in range(400):
            mu = rng.normal(y.mean(), np.sqrt(1 / (n * tau)))
            tau = rng.gamma(n / 2, 2 / ((y - mu) ** 2).sum())
            draws[i] = mu, tau
        print(draws.mean(axis=0))
        """,
        ("2 / ((y - mu) ** 2).sum()", "((y - mu) ** 2).sum() / 2"),
        "tau",
        "1 / R's rate",
    ),
    "a train and test split": Analysis(
        """
        d <- read.csv("cars.csv")
        set.seed(3)
        rows <- sample(nrow(d), 24)
        fit <- lm(mpg ~ wt, d[rows, ])
        error <- mean((d$mpg[-rows] - predict(fit, d[-rows, ]))^2)
        """,
        """
        from sklearn.linear_model import LinearRegression
        from sklearn.model_selection import train_test_split
        d = pd.read_csv("cars.csv")
        train, test = train_test_split(d, test_size=8, random_state=3)
        fit = LinearRegression().fit(train[["wt"]], train.mpg)
        error = ((test.mpg - fit.predict(test[["wt"]])) ** 2).mean()
        """,
        ("test_size=8", "test_size=10"),
        "rows",
    ),
    "rows of a table": Analysis(
        """
        library(dplyr)
        picked <- read.csv("cars.csv") %>% slice_sample(n = 10, weight_by = hp)
        """,
        """
        picked = pd.read_csv("cars.csv").sample(10, weights="hp", random_state=1)
        """,
        ('weights="hp"', 'weights="wt"'),
        "picked",
        "probabilities",
    ),
    "the course's network": Analysis(
        """
        x <- t(scale(read.csv("cars.csv")[, c("wt", "hp", "qsec")]))
        y <- read.csv("cars.csv")$am
        w1 <- matrix(runif(4 * 3), nrow = 4, ncol = 3, byrow = TRUE) * 0.01
        w2 <- matrix(runif(4), nrow = 1, byrow = TRUE) * 0.01
        for (i in 1:200) {
          a1 <- 1 / (1 + exp(-w1 %*% x))
          dz2 <- 1 / (1 + exp(-w2 %*% a1)) - y
          dz1 <- (t(w2) %*% dz2) * (1 - a1^2)
          w2 <- w2 - 0.9 * dz2 %*% t(a1) / 32
          w1 <- w1 - 0.9 * dz1 %*% t(x) / 32
        }
        """,
        """
        d = pd.read_csv("cars.csv")
        inputs = d[["wt", "hp", "qsec"]]
        x = ((inputs - inputs.mean()) / inputs.std()).to_numpy().T
        y = d.am.to_numpy()
        w1 = np.random.rand(4, 3) * 0.01
        w2 = np.random.rand(1, 4) * 0.01
        for i in range(200):
            a1 = 1 / (1 + np.exp(-w1 @ x))
            dz2 = 1 / (1 + np.exp(-w2 @ a1)) - y
            dz1 = (w2.T @ dz2) * (1 - a1**2)
            w2 = w2 - 0.9 * dz2 @ a1.T / 32
            w1 = w1 - 0.9 * dz1 @ x.T / 32
        """,
        ("rand(4, 3)", "randn(4, 3)"),
        "w1",
        "runif",
    ),
    "a loop that Python vectorises": Analysis(
        """
        total <- 0
        for (i in 1:100) total <- total + rpois(1, 3) * rlnorm(1, 2, 0.5) + rexp(1, 4)
        """,
        """
        state = np.random.RandomState(0)
        claims = state.poisson(3, 100)
        sizes = state.lognormal(2, 0.5, 100)
        fees = state.exponential(1 / 4, 100)
        total = (claims * sizes + fees).sum()
        """,
        ("exponential(1 / 4", "exponential(4"),
        "total",
        "scale=0.25",
    ),
    "SciPy's distributions": Analysis(
        """
        a <- rbeta(5, 2, 3) + rchisq(5, 4) + rt(5, 7) + rweibull(5, 2, 3) + rlogis(5, 1, 2) + rlnorm(5, 1, 0.5)
        b <- rgamma(5, 2, 4) + rbinom(5, 10, 0.3) + rnbinom(5, 4, mu = 6) + rgeom(5, 0.2) + runif(5, 2, 7)
        """,
        """
        from scipy import stats
        a = stats.beta.rvs(2, 3, size=5) + stats.chi2(4).rvs(5) + stats.t.rvs(7, size=5, random_state=1)
        a += stats.weibull_min.rvs(2, scale=3, size=5) + stats.logistic.rvs(1, 2, 5)
        a += stats.lognorm.rvs(0.5, scale=np.e, size=5)
        b = stats.gamma.rvs(2, scale=1 / 4, size=5) + stats.uniform.rvs(2, 5, 5) + stats.geom.rvs(0.2, size=5) - 1
        b += stats.binom.rvs(10, 0.3, size=5) + stats.nbinom.rvs(4, 0.4, size=5)
        """,
        ("rvs(10, 0.3", "rvs(10, 0.7"),
        "b",
        "p=0.3",
    ),
    "the random module": Analysis(
        """
        walk <- 0
        for (i in 1:50) walk <- walk + sample(c(-1, 1), 1) * runif(1) + rnorm(1, 0, 0.1)
        dice <- sample(6, 20, replace = TRUE)
        hand <- sample(52, 5)
        """,
        """
        import random
        random.seed(5)
        walk = 0
        for i in range(50):
            walk += random.choice([-1, 1]) * random.random() + random.gauss(0, 0.1)
        dice = [random.randint(1, 6) for _ in range(20)]
        hand = random.sample(range(1, 53), 5)
        """,
        ("randint(1, 6)", "randint(0, 6)"),
        "dice",
    ),
    "vectors and matrices of draws": Analysis(
        """
        z <- MASS::mvrnorm(40, c(1, 2), matrix(c(2, 0.5, 0.5, 1), 2))
        r <- cor(z)[1, 2]
        counts <- t(rmultinom(3, 20, c(1, 2, 5)))
        by_column <- matrix(rnorm(12), 4)
        square <- replicate(3, rnorm(3))
        """,
        """
        rng = np.random.Generator(np.random.PCG64(2))
        z = rng.multivariate_normal([1, 2], [[2, 0.5], [0.5, 1]], 40)
        r = np.corrcoef(z.T)[0, 1]
        counts = rng.multinomial(20, [1 / 8, 2 / 8, 5 / 8], 3)
        by_column = rng.standard_normal((4, 3))
        square = rng.standard_normal((3, 3))
        """,
        ("[[2, 0.5], [0.5, 1]]", "[[4, 0.5], [0.5, 1]]"),
        "z",
    ),
    "a loop with a turn too few": Analysis(
        """
        maxima <- numeric(100)
        for (b in 1:100) maxima[b] <- max(3 + 2 * rnorm(10))
        mean(maxima)
        """,
        """
        maxima = []
        for b in range(100):
            maxima.append(np.random.normal(3, 2, 10).max())
        print(np.mean(maxima))
        """,
        ("range(100)", "range(1, 100)"),
        "b",
    ),
}
