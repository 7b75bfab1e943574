import pytest

from parity_tests.rmodels.harness import Saved
from port.r import rds


@pytest.fixture(scope="session")
def results_of_r():
    """Each module's results, live and stored, so that R runs once for a module."""
    return {}


@pytest.fixture(params=["stored", pytest.param("live", marks=pytest.mark.live_r)])
def saved_by_r(request, results_of_r, tmp_path_factory):
    """A function from a module's `Fits` and a case's name to what R saved: once as stored, and once from live R."""

    def case(fits, name):
        if (fits, request.param) not in results_of_r:
            path, store = fits.stored, request.param == "stored"
            if not store or request.config.getoption("--record-r"):
                path = fits.run(tmp_path_factory.mktemp("r"), store)
            results_of_r[fits, request.param] = rds.read_objects(path)[""] if path.exists() else rds.NULL
        made = results_of_r[fits, request.param][name]
        assert "error" not in made, f"R stopped: {made['error'].item()}"
        assert made["code"].item() == f"{fits.setup} {fits.cases[name]}", "Not recorded: run pytest --record-r on it."
        return Saved.unpack(made, tmp_path_factory.mktemp("fit"))

    return case
