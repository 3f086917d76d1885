import collections
import os

import pytest

pytest.register_assert_rewrite("tool")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def pytest_collection_modifyitems(config, items):
    """GPUFILTER_ONE_IN=N keeps every test, but if N is over 3, only one in N of its cases."""
    one_in, seen, kept, dropped = int(os.environ.get("GPUFILTER_ONE_IN", 1)), collections.Counter(), [], []
    if one_in <= 3:
        return
    for item in items:
        (dropped if seen[item.function] % one_in else kept).append(item)
        seen[item.function] += 1
    config.hook.pytest_deselected(items=dropped)
    items[:] = kept
