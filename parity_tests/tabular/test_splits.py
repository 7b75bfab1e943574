"""Splits that match how a model will be used. The targets are coin tosses or known formulas, so the truth is known."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import port
from parity_tests.support import write
from parity_tests.support.tables import for_target
from port.r.splits import Splitter, split_rows
from port.tabular import train

pytestmark = pytest.mark.filterwarnings("ignore::port.Notice")


def tosses(rng, count):
    return rng.choice(["yes", "no"], count)


def repeated_rows(times=3, levels=None, columns=9):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 4)).round(3) if levels is None else rng.integers(levels, size=(400, columns))
    table = pd.DataFrame(x).add_prefix("x").assign(y=tosses(rng, 400))
    return table.loc[table.index.repeat(times)].sample(frac=1, random_state=0).reset_index(drop=True)


def customers(visits=8, count=100):
    """A coin toss for each customer."""
    rng = np.random.default_rng(0)
    people = pd.DataFrame({"who": [f"c{code}" for code in rng.permutation(count)], "y": tosses(rng, count)})
    people["weight"] = rng.normal(70, 10, count).round(1)
    table = people.loc[people.index.repeat(np.resize(visits, count))].reset_index(drop=True)
    return table.assign(spend=rng.normal(80, 10, len(table)).round(2)).sample(frac=1, random_state=0)


def drifting(rows=600):
    rng = np.random.default_rng(0)
    promo = rng.integers(2, size=rows)
    price = 100 + 0.3 * np.arange(rows) + 2 * promo + rng.normal(size=rows)
    return pd.DataFrame({"date": pd.date_range("2021-01-01", periods=rows), "promo": promo, "y": price})


COPIES = {
    "three of each": repeated_rows(),
    "a fifth of them twice": repeated_rows([2, 1, 1, 1, 1] * 80),
    "with new row numbers": repeated_rows().reset_index(names="row"),
    "with new identifiers": repeated_rows().assign(id=np.random.default_rng(0).permutation(1200) * 7),
    "of few levels": repeated_rows(levels=3),
    "of a few whole numbers": repeated_rows(levels=7, columns=4),
    "each with its time": repeated_rows().assign(loaded=pd.date_range("2020-01-01", periods=1200, freq="h")),
    "from three sources": repeated_rows().pipe(lambda table: table.assign(source=table.groupby("x0").cumcount() % 3)),
    "with one input blurred": repeated_rows().pipe(lambda table: table.assign(x0=table.x0 + np.arange(1200) / 1e6)),
    "of customers with no code": customers().pipe(
        lambda table: table.assign(height=table.who.str[1:].astype(int) * 7 % 31 + 160.5).drop(columns="who")
    ),
}
GROUPS = {
    "eight rows each": customers(),
    "one or two rows each": customers([1, 2], 500),
    "numbered": customers().assign(who=lambda table: table.who.str[1:].astype(int)),
    "with gaps": customers().pipe(lambda table: table.assign(weight=table.weight.mask(table.spend > 90))),
    "numbered in blocks": customers().sort_index().assign(who=np.arange(800) // 8 + 1, weight=np.arange(800) // 200),
    "known by two categories": customers(12).assign(
        weight=lambda table: np.where(table.weight > 70, "heavy", "light"),
        last_digit=lambda table: "d" + table.who.str[-1],
    ),
    "fifteen of twenty rows": customers(20, 15),
    "five of uneven size": customers([10, 60, 25], 5),
    "thirty of a hundred rows": customers(100, 30),
    "and copies": pd.concat([customers(), customers()[:300]]),
}


@pytest.mark.parametrize(
    ("table", "method"),
    [*((table, "copies") for table in COPIES.values()), *((table, "groups") for table in GROUPS.values())],
    ids=[*COPIES, *GROUPS],
)
def test_a_coin_toss_scores_as_one(table, method):
    trained = train(table, "y", kind="forest", trees=30)
    low, high = trained.intervals["accuracy"]
    assert (trained.split.method, trained.split.split_by) == (method, "who" if method == "groups" else None)
    assert low < 0.5 < high and trained.against_guessing != "better"
    assert trained.model.training.deciding == []


@pytest.mark.parametrize("table", [repeated_rows(), customers()], ids=["copies", "groups"])
def test_a_random_split_can_be_asked_for_and_then_leaks(table):
    trained = train(table, "y", kind="forest", trees=30, split="random")
    assert trained.scores["accuracy"] > 0.85 and "as asked" in trained.split.sentence


@pytest.mark.parametrize("copies", [2, 30])
def test_a_few_copies_stay_together_and_no_other_row_moves(copies):
    table = repeated_rows(1)
    table = pd.concat([table, table[:copies]]).assign(id=np.random.default_rng(0).permutation(400 + copies) * 7)
    copied, moved = [*range(copies), *range(400, 400 + copies)], 0
    for seed in range(4):
        options = {"candidates": ["linear"], "curves": False, "seed": seed}
        tested, at_random = (port.compare(table, "y", split=split, **options).test_rows for split in ("auto", "random"))
        assert set(tested[tested < copies] + 400) == set(tested[tested >= 400])
        assert set(tested) ^ set(at_random) <= set(copied)
        moved += len(at_random) - len(tested)
    assert moved


def ordinary_tables():
    rng, rows = np.random.default_rng(0), 600
    answers = pd.DataFrame(rng.integers(2, size=(rows, 3))).add_prefix("q")
    yield "a short survey", answers.assign(y=(answers.sum(axis=1) > 1) ^ (rng.random(rows) < 0.1))
    mood = rng.random(rows) < 0.5
    alike = pd.DataFrame(mood[:, None] ^ (rng.random((rows, 14)) < 0.05)).add_prefix("q")
    yield "a long survey of like questions", alike.assign(y=mood ^ (rng.random(rows) < 0.1))
    code, x = rng.integers(40, size=rows), rng.normal(size=rows)
    zips = pd.DataFrame({"zip": [f"0{value}10" for value in code], "x": x, "y": rng.normal(size=40)[code] * 9 + x})
    yield "postcodes", zips
    yield "postcodes with their towns", zips.assign(town=[f"town {value}" for value in code])
    yield "postcodes with their regions", zips.assign(region=np.array(list("NSEW"))[code % 4])
    uneven = np.minimum(rng.geometric(0.05, rows), 70)
    yield (
        "uneven postcodes with their cities",
        zips.assign(zip=[f"z{n}" for n in uneven], city=[f"c{n // 3}" for n in uneven]),
    )
    age = rng.integers(18, 90, rows)
    ages = pd.DataFrame({"age": age, "x": x, "y": age + x})
    yield "a number and what follows from it", ages.assign(born=2024 - age, square=(age - 50) ** 2, old=age > 65)
    region = rng.integers(3, size=rows)
    wobbly = np.sin(age / 9) + region + x / 20
    yield "a curve in whole numbers", ages.assign(born=2024 - age, old=age > 65, region=region, y=wobbly)
    sizes = np.round(3 * x[:, None] + np.random.default_rng(1).normal(size=(rows, 5)))
    yield "coarse sizes that go together", pd.DataFrame(sizes).add_prefix("size").assign(y=sizes.sum(axis=1) > 0)
    yield "age bands", ages.assign(band=pd.cut(age, 6).astype(str))
    born = pd.Timestamp("2024-01-01") - pd.to_timedelta(age * 365 + rng.integers(365, size=rows), "D")
    yield "dates of birth", ages.drop(columns="age").assign(born=born)
    grades = np.minimum(rng.geometric(np.where(mood, 0.85, 0.25)[:, None], (rows, 9)), 10)
    yield "grades that are mostly 1", pd.DataFrame(grades).add_prefix("g").assign(y=mood)
    towns = pd.DataFrame(rng.uniform(1, 30, (70, 3)).round(2)).add_prefix("rate").iloc[rng.integers(70, size=rows)]
    yield "measurements that towns share", towns.assign(x=x, y=towns.rate0 + 10 * x)
    shop = rng.integers(6, size=rows)
    shops = pd.DataFrame(
        {"shop": np.array(list("ABCDEF"))[shop], "rent": np.array([9.5, 3.2, 7.7, 1.4, 8.1, 5.0])[shop]}
    )
    yield "a few shops with their rents", shops.assign(x=x, y=np.array([0, 7, 2, 5, 8, 1])[shop] + x)
    dose = np.arange(40) % 5
    yield (
        "five doses and their powers",
        pd.DataFrame({"dose": dose, "power": 10.0**dose, "x": x[:40], "y": dose + x[:40]}),
    )
    yield "years of birth", ages.drop(columns="age").assign(born=2024 - age)
    yield "years in order without drift", ages.assign(year=1990 + np.arange(rows) // 20)
    yield "dates without drift", for_target("spend").rename(columns={"spend": "y"})
    yield "Default", port.load_default().rename(columns={"default": "y"})


@pytest.mark.parametrize("table", [pytest.param(table, id=name) for name, table in ordinary_tables()])
def test_an_ordinary_table_is_split_at_random(table):
    trained, asked = (train(table, "y", kind="linear", split=split) for split in ("auto", "random"))
    assert trained.split.method == "random" and trained.scores == asked.scores


def test_rows_that_repeat_by_nature_keep_their_score():
    table = dict(ordinary_tables())["a short survey"]
    scores = [train(table, "y", kind="tree", seed=seed).scores["accuracy"] for seed in range(5)]
    assert np.mean(scores) == pytest.approx(np.mean(table.y == (table.filter(like="q").sum(axis=1) > 1)), abs=0.03)


@pytest.mark.parametrize("shuffled", [False, True])
def test_a_drifting_target_is_scored_on_the_latest_rows(shuffled):
    table = drifting()
    trained = train(table.sample(frac=1, random_state=0) if shuffled else table, "y", kind="tree")
    errors = port.fit(table[:480], "y", kind="tree").predict(table[480:]) - table.y[480:]
    assert trained.scores["rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)), rel=0.01) and errors.abs().mean() > 15
    assert (trained.split.time, trained.model.training.rows, trained.model.training.deciding) == ("date", 600, [])


def test_the_date_that_orders_the_rows_is_seen_to_matter():
    """A tree gives all the latest rows one answer, so shuffling their own dates would change nothing."""
    first, *_ = train(drifting(), "y", kind="tree").model.importance
    assert first.column == "date" and first.cost_increase > 50


DATES = {
    "six months": lambda dates: dates.dt.to_period("M").dt.to_timestamp().clip(upper=pd.Timestamp("2021-06-01")),
    "a fifth are missing": lambda dates: dates.mask(dates.index % 5 == 0),
    "fifty years of months": lambda dates: pd.date_range("1960-01-01", periods=len(dates), freq="MS"),
    "Unix seconds": lambda dates: (dates - pd.Timestamp("1970-01-01")).dt.total_seconds(),
    "a spreadsheet's days": lambda dates: (dates - pd.Timestamp("1899-12-30")).dt.days,
}


@pytest.mark.parametrize("rewritten", DATES.values(), ids=DATES)
def test_a_drift_is_found_however_the_dates_come(rewritten):
    table = drifting()
    table = table.assign(date=rewritten(table.date)).sample(frac=1, random_state=0)
    assert train(table, "y", kind="linear").split.time == "date"


def yearly(years, rows_each):
    """A level that wanders from year to year."""
    rng, step = np.random.default_rng(0), np.repeat(np.arange(years), rows_each)
    x = rng.normal(size=len(step))
    return pd.DataFrame({"año": 1980 + step, "x": x, "y": rng.normal(0, 10, years).cumsum()[step] + x})


YEARS = {
    "thirty": yearly(30, 20),
    "five": yearly(5, 40),
    "the latest first": yearly(30, 20)[::-1],
    "for each country": yearly(10, 20).pipe(lambda table: table.iloc[np.argsort(table.index % 20, kind="stable")][3:]),
    "with a yearly rate": yearly(15, 20).assign(rate=lambda table: np.sin(table["año"] ** 2)),
}


@pytest.mark.parametrize("table", YEARS.values(), ids=YEARS)
def test_rows_in_order_of_years_hold_out_the_latest(table):
    found, asked = (train(table, "y", kind="tree", time=time) for time in (None, "año"))
    assert found.split.time == "año" and found.scores == asked.scores and found.scores["r2"] < 0.5


def test_a_drift_is_found_within_a_few_groups_that_last():
    shop, table = np.arange(200) % 10, drifting(200)
    table = table.assign(shop=[f"s{n}" for n in shop], floor=np.sin(shop) + 2, y=table.y + 30 * np.cos(shop))
    plan = train(table, "y", kind="linear").split
    assert (plan.time, plan.split_by) == ("date", None) and "same 'shop'" in plan.sentence


def test_luck_with_a_few_customers_is_not_taken_for_skill():
    table, rng = customers(20, 15), np.random.default_rng(1)
    runs = [train(table.assign(y=tosses(rng, 15)[table.index // 20]), "y", kind="tree") for _ in range(20)]
    accuracies = [run.scores["accuracy"] for run in runs]
    assert np.mean(accuracies) < 0.7 and max(accuracies) == 1
    assert all(run.against_guessing != "better" for run in runs)


def test_a_drift_is_found_behind_a_stronger_input_and_in_classes():
    rng, table = np.random.default_rng(1), drifting()
    area = rng.normal(size=600)
    assert train(table.assign(area=area, y=table.y + 1000 * area), "y", kind="linear").split.method == "time"
    rising = rng.random(600) < np.linspace(0.05, 0.95, 600)
    assert train(table.assign(y=rising), "y", kind="linear").split.method == "time"


@pytest.mark.parametrize("kind", ["network", "boosted"])
def test_a_class_that_only_the_latest_rows_have_can_be_scored(kind):
    table = drifting(200).assign(y=np.repeat(["a", "b", "c"], [90, 90, 20]))
    assert train(table, "y", kind=kind).scores["accuracy"] <= 0.5


@pytest.mark.parametrize("folds", [None, 3])
def test_compare_keeps_groups_whole_and_time_in_order(folds):
    table, options = customers(), {"candidates": ["forest"], "folds": folds}
    comparison = port.compare(table, "y", **options)
    tested = set(table.who.iloc[comparison.test_rows])
    assert table.who.isin(tested).sum() == len(comparison.test_rows) == 160
    assert comparison.validation.scores["accuracy"] < 0.75 and min(comparison.curves[0].validation_cost) > 0.6
    comparison = port.compare(drifting(), "y", **options)
    assert comparison.test_rows.tolist() == list(range(480, 600)) and comparison.validation.scores["rmse"] > 10


@pytest.mark.parametrize("kind", ["network", "linear", "boosted"])
def test_the_splits_inside_a_fit_keep_groups_whole(kind):
    """A model that stops early on the customers that it trains on is sure of itself, and wrong."""
    table = customers(count=150)
    known = table.who.str[1:].astype(int) < 100
    costs = {
        split: port.evaluate(port.fit(table[known], "y", kind=kind, split=split), table[~known]).scores["log_loss"]
        for split in ("auto", "random")
    }
    assert costs["auto"] < 0.75 and costs["auto"] < costs["random"]


def test_the_user_can_name_the_groups_or_the_time(nnport, tmp_path):
    table = for_target("spend").assign(year=np.arange(300) % 5 + 2000)
    data = write(tmp_path / "t.csv", table.to_csv(index=False))

    def run(*options):
        command = ("train", data, "--target", "spend", "--model", "linear", "--out", tmp_path / "m", "--json")
        status, output, error = nnport(*command, *options)
        return json.loads(output) if status == 0 else error

    by_region = run("--split-by", "REGION", "--drop", "region")
    assert by_region["split"]["split_by"] == "region" and by_region["held_out_rows"] in set(table.region.value_counts())
    by_year = run("--time", "year")
    guessed = table.spend[table.year == 2004] - table.spend[table.year < 2004].mean()
    assert by_year["guessing"]["mae"] == pytest.approx(guessed.abs().mean())
    assert "neither dates nor numbers" in run("--time", "region")
    assert "is the target" in run("--split-by", "spend")
    assert "no column 'shop'" in run("--split-by", "shop")
    assert "Leave out either" in run("--split", "random", "--time", "year")


def test_groups_that_last_all_along_give_way_to_time_and_short_ones_stay_whole():
    table = customers().sort_index()
    for days, split_by in ((np.arange(800) % 8 * 50 + np.arange(800) % 7, None), (np.arange(800), "who")):
        dated = table.assign(date=pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"), y=days + table.spend)
        plan = train(dated, "y", kind="linear").split
        assert (plan.time, plan.split_by) == ("date", split_by) and "'who'" in plan.sentence


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.data(), st.integers(3, 60), st.booleans(), st.booleans())
def test_every_split_covers_the_rows_once_and_parts_no_group(data, rows, classes, timed):
    truth = np.array(data.draw(st.lists(st.integers(0, 3), min_size=rows, max_size=rows)))
    groups = pd.factorize(np.array([0, 1, 2, *data.draw(st.lists(st.integers(0, 9), min_size=rows, max_size=rows))]))[0]
    groups = groups[:rows]
    splitter = Splitter(truth, classes, groups, groups * 1.5 if timed else None)
    parts = splitter.parts((0.6, 0.2, 0.2), 1)
    assert len(parts) == 3
    for split in (parts, splitter.folds(4, 1)):
        assert sorted(np.concatenate(split)) == list(range(rows)) and all(map(len, split))
        assert sum(len(set(groups[part])) for part in split) == len(set(groups))
    for inside, held in [(parts[0], parts[1]), (parts[1], parts[2]), *splitter.cross_validation(2, 1)]:
        assert not timed or groups[inside].max() < groups[held].min()


def test_without_groups_the_parts_are_the_plain_stratified_ones():
    truth = np.arange(100) % 4 == 0
    parts = Splitter(truth, True).parts((0.8, 0.2), 7)
    assert [truth[part].sum() for part in parts] == [20, 5]
    assert np.array_equal(parts[1], split_rows(truth, (0.8, 0.2), classes=True, seed=7)[1])
