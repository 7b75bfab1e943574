"""Tasks give the same results wherever they run: in turn, on threads, in processes, and on a Dask cluster."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from dask.distributed import Client, LocalCluster

import port
from parity_tests.support.tables import for_target
from port._base.parallel import run_tasks
from port.rmodels import train, train_control


@pytest.fixture(scope="module")
def cluster():
    """The executor of two worker processes, which listen to this machine alone."""
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(**options) as local, Client(local) as client:
        yield client.get_executor()


def test_a_cluster_runs_tasks_in_other_processes_and_keeps_their_order(cluster):
    squares, processes = zip(*run_tasks(lambda n: (n * n, os.getpid()), range(5), "Squares", cluster), strict=True)
    assert squares == (0, 1, 4, 9, 16) and os.getpid() not in processes


def test_an_error_on_a_cluster_reaches_the_caller(cluster):
    with pytest.raises(ValueError, match="'two'"):
        run_tasks(int, ["1", "two", "3"], "Numbers", cluster)


def test_threads_run_at_once_and_keep_their_order():
    meeting = threading.Barrier(2, timeout=30)

    def square_once_both_have_started(number):
        meeting.wait()
        return number * number

    assert run_tasks(square_once_both_have_started, [2, 3], "Squares", threads=2) == [4, 9]


def test_an_error_drops_the_tasks_that_are_waiting():
    started, may_go_on = [], threading.Event()

    def work(number):
        started.append(number)
        if number == 0:
            raise ValueError("the first task fails")
        may_go_on.wait(30)

    with ThreadPoolExecutor(1) as one_thread:
        with pytest.raises(ValueError, match="the first task fails"):
            run_tasks(work, range(10), "Tasks", one_thread)
        may_go_on.set()
    assert started in ([0], [0, 1])


def test_compare_gives_the_same_results_wherever_it_runs(cluster):
    def costs(**where):
        candidates = ["linear", "network", "tree", "forest"]
        comparison = port.compare(for_target("buys"), "buys", candidates=candidates, curves=False, **where)
        return [(standing.name, standing.validation_cost) for standing in comparison.standings]

    in_turn = costs()
    assert costs(executor=cluster) == in_turn
    assert costs(jobs=2) == in_turn
    with ThreadPoolExecutor(2) as threads:
        assert costs(executor=threads) == in_turn


def test_carets_resampling_gives_the_same_bits_on_a_cluster(cluster):
    table = for_target("buys").dropna()[["age", "region", "buys"]]
    arguments = {"method": "nnet", "tr_control": train_control("cv", 3), "seed": 1}
    in_turn, spread_out = (train("buys ~ .", table, executor=where, **arguments) for where in (None, cluster))
    pd.testing.assert_frame_equal(spread_out.results, in_turn.results, check_exact=True)
