import sys


def pytest_configure(config):
    config.addinivalue_line("markers", "posix: needs a shell, signals, links or limits that Windows does not have")


def pytest_collection_modifyitems(config, items):
    if sys.platform == "win32":
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("posix")])
        items[:] = [item for item in items if not item.get_closest_marker("posix")]
