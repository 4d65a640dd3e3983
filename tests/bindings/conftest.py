import gc
import os

import pytest

import culvert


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
