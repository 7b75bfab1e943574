"""Whatever goes wrong, the user gets one message and loses nothing."""

import os
import re
import signal
import subprocess
import sys

import pytest

import port
from parity_tests.support import DEFAULT_CSV, python, python_without, write
from parity_tests.support.tables import for_target

BAD_TABLES = {
    "empty": b"",
    "header alone": b"age,income,region,since,buys\n",
    "one row": b"age,buys\n1,yes\n",
    "one class": b"age,buys\n" + b"1,yes\n2,yes\n" * 20,
    "all missing": b"age,buys\n" + b"NA,NA\n" * 40,
    "binary": bytes(range(256)) * 9,
    "a folder": None,
}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "m"
    port.fit(for_target("buys"), "buys", kind="linear").save(path)
    return path


def messages(error):
    return [line for line in error.splitlines() if not line.startswith("Note: ")]


@pytest.mark.parametrize("table", BAD_TABLES)
def test_a_bad_table_exits_2_and_spares_the_output(nnport, saved, tmp_path, table):
    data = tmp_path if BAD_TABLES[table] is None else write(tmp_path / "t.csv", BAD_TABLES[table])
    out = write(tmp_path / "out", "precious")
    for command in (
        ("train", data, "--target", "buys", "--out", out),
        ("compare", data, "--target", "buys", "--out", out),
        ("predict", saved, data, "--out", out),
        ("evaluate", saved, data, "--html", out),
        ("parity", "--data", data, "--target", "buys", "--html", out),
    ):
        status, output, error = nnport(*command)
        assert (status, output, len(messages(error))) == (2, "", 1), command
    assert out.read_text() == "precious"


def test_an_output_that_cannot_be_written_is_refused_first(nnport, saved, tmp_path):
    data = write(tmp_path / "t.csv", for_target("buys").to_csv(index=False))
    (os.link if sys.platform == "win32" else os.symlink)(data, tmp_path / "link")
    before = data.read_bytes(), saved.read_bytes()
    for out, cause in (
        (tmp_path, "folder"),
        (tmp_path / "no" / "m", "does not exist"),
        (data, "overwrite"),
        (tmp_path / "link", "overwrite"),
    ):
        for command in (("train", data, "--target", "buys"), ("predict", saved, data)):
            status, _, error = nnport(*command, "--out", out)
            assert status == 2 and cause in error
    assert nnport("predict", saved, data, "--out", saved)[0] == 2
    assert (data.read_bytes(), saved.read_bytes()) == before


TRAIN = ["train", str(DEFAULT_CSV), "--target", "default", "--model", "linear", "--out"]


def run_main(prelude, arguments):
    return python(
        "-c",
        f"import os, resource, signal, sys\n{prelude}\nfrom port.cli.main import main\nsys.exit(main({arguments!r}))",
    )


@pytest.mark.posix
def test_a_full_disk_leaves_the_old_file(tmp_path):
    out = write(tmp_path / "m", "precious")
    done = run_main("resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))", [*TRAIN, str(out)])
    assert (done.returncode, len(messages(done.stderr))) == (2, 1) and "Cannot write" in done.stderr
    assert out.read_text() == "precious" and list(tmp_path.iterdir()) == [out]


@pytest.mark.posix
def test_a_kill_in_the_middle_of_a_save_leaves_the_old_file(tmp_path):
    out = write(tmp_path / "m", "precious")
    done = run_main("os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)", [*TRAIN, str(out)])
    assert done.returncode == -signal.SIGKILL and out.read_text() == "precious"
    assert set(tmp_path.iterdir()) - set(tmp_path.glob(".nnport-*.part")) == {out}


@pytest.mark.posix
def test_a_job_too_large_for_the_memory_gets_a_message():
    done = run_main(
        "import port.default; resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))",
        ["course", "--hidden-neurons", "190000"],
    )
    assert (done.returncode, len(messages(done.stderr))) == (2, 1) and "not enough memory" in done.stderr
    assert "1.42 GiB" in done.stderr  # 190,000 neurons times 1,000 examples times 8 bytes


@pytest.mark.parametrize(
    ("call", "size"),
    [
        ("port.nn.Sequential([port.nn.Input((10_000,)), port.nn.Dense(20_000)])", r"\d [GM]iB"),
        (
            "port.fit(pd.DataFrame(np.random.rand(20_000, 61)).assign(y=np.arange(20_000) % 2), 'y', degree=2)",
            "MiB.*20000, 1952",
        ),
        ("port.fit(sys.argv[1], 'y')", "of 1,000,000,000 bytes"),
        ("port.train_nn(np.ones((1, 1000)), np.ones((1, 1000)), 1, 190_000, 1)", "1.42 GiB"),
        ("port.r.Random(1).runif(10**8)", "763. MiB"),
    ],
    ids=["a layer", "a design matrix", "a file", "the course's network", "random numbers"],
)
@pytest.mark.posix
def test_a_call_that_runs_out_of_memory_gives_the_size(tmp_path, call, size):
    with (tmp_path / "t.csv").open("wb") as file:
        file.truncate(10**9)
    code = (
        "import resource, sys, numpy as np, pandas as pd, port.tabular.fitting, port.nn.model\n"
        "used = int(open('/proc/self/statm').read().split()[0]) * resource.getpagesize()\n"
        "resource.setrlimit(resource.RLIMIT_AS, (used + 140 * 2**20,) * 2)\n"
        f"try: {call}\nexcept ValueError as error: print(error)"
    )
    assert re.search(f"not enough memory.*{size}.* Use ", python("-c", code, tmp_path / "t.csv").stdout)


@pytest.mark.posix
def test_ordinary_jobs_run_under_a_cap_on_memory(tmp_path):
    prelude = "import port.default; resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))"
    assert run_main(prelude, [*TRAIN, str(tmp_path / "m")]).returncode == 0
    assert "the limit is" in run_main(prelude, ["course", "--hidden-neurons", "1e7"]).stderr


def started(*arguments, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-m", "port", *map(str, arguments)], **pipes | options)


@pytest.mark.posix
def test_ctrl_c_ends_quietly():
    with started(
        "course",
        "--iters",
        5_000_000,
        "--as-in-course",
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as job:
        job.stdout.readline()
        job.send_signal(signal.SIGINT)
        assert (job.wait(60), job.stderr.read()) == (130, "nnport: Interrupted.\n")


def test_a_closed_pipe_ends_quietly(saved, tmp_path):
    reading, writing = os.pipe()
    os.close(reading)
    data = write(tmp_path / "t.csv", for_target("buys").to_csv(index=False))
    with started("predict", saved, data, stdout=writing) as job:
        os.close(writing)
        assert (job.wait(60), job.stderr.read()) == (141, "")


@pytest.mark.parametrize(
    ("missing", "arguments", "extra"),
    [
        ("xgboost", [*TRAIN, "m", "--model", "boosted"], "trees"),
        ("matplotlib", ["course", "--plot", "a.png"], "report"),
    ],
)
def test_a_missing_extra_gets_one_line(missing, arguments, extra):
    done = python_without([missing], f"from port.cli.main import main; sys.exit(main({arguments!r}))")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1) and f"the '{extra}' extra" in done.stderr
