"""Matrix products keep to the cores that are ours, and free."""

import os
import subprocess
import sys
import time

import pytest
import scipy.linalg  # noqa: F401 - its BLAS is counted too
from threadpoolctl import threadpool_info, threadpool_limits

from fidwitness import blas

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the load is read from /proc")


@pytest.fixture(autouse=True)
def two_threads(monkeypatch):
    monkeypatch.setattr(blas, "cores", lambda: 2)
    with threadpool_limits(2, "blas"):
        yield
        assert threads() == {2}


def threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def comes_to(count):
    deadline = time.monotonic() + 20
    while threads() != {count} and time.monotonic() < deadline:
        time.sleep(0.02)
    return threads() == {count}


def test_products_keep_to_the_quota(monkeypatch):
    monkeypatch.setattr(blas, "cores", lambda: 1)
    with blas.on_free_cores():
        assert threads() == {1}


def test_products_give_way_to_other_programs_and_come_back(monkeypatch):
    others = [1]  # cores in use
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1})
    monkeypatch.setattr(blas, "_used_by_others", lambda _: others[0] * time.monotonic())
    with blas.on_free_cores():
        assert comes_to(1)
        others[0] = 0.1
        time.sleep(3 * blas._LOOK_EVERY)  # past the jump in that clock
        assert comes_to(2)
        with blas.unshared():
            time.sleep(2 * blas._LOOK_EVERY)
            assert threads() == {1}


def test_another_programs_work_is_counted():
    cpus, spin = os.sched_getaffinity(0), "import time\nwhile time.process_time() < 0.5: pass"
    before = blas._used_by_others(cpus)
    subprocess.run([sys.executable, "-c", spin], check=True)
    assert blas._used_by_others(cpus) - before > 0.3


def test_scipys_products_are_limited_though_it_is_imported_later():
    script = """
import sys, threadpoolctl
from fidwitness import blas
with blas.unshared():
    assert "scipy.linalg" not in sys.modules
    import scipy.linalg
    assert {pool["num_threads"] for pool in threadpoolctl.threadpool_info()} == {1}
"""
    two = os.environ | {"OMP_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "2"}
    subprocess.run([sys.executable, "-c", script], check=True, env=two)
