import gc
import os
from pathlib import Path

import pytest

import culvert


def pytest_terminal_summary(terminalreporter):
    """Leaves the counts where ./dev test adds them up."""
    if folder := os.environ.get("CULVERT_TEST_RESULTS"):
        passed, failed, errors, skipped = (
            len(terminalreporter.stats.get(key, ()))
            for key in ("passed", "failed", "error", "skipped")
        )
        Path(folder, "pytest.count").write_text(f"{passed} {failed + errors} {skipped}\n")


@pytest.fixture(scope="session")
def driver():
    """Also keeps the context from being made anew for each test."""
    try:
        device = culvert.Device()
    except culvert.UnavailableError as error:
        if os.environ.get("CULVERT_REQUIRE_GPU") == "1":
            raise
        pytest.skip(str(error))
    with device:
        yield


@pytest.fixture
def gpu(driver):
    with culvert.Device() as device:
        yield device


@pytest.fixture
def stream(gpu):
    return culvert.Stream(gpu)


@pytest.fixture
def no_collector():
    """Cycles then last until a test, or the pressure hook, collects them."""
    gc.disable()
    yield
    gc.enable()
