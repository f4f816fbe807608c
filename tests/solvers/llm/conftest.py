import pytest

from harness import Runtime
from tests.helpers.llm_stub import run_stub_server


@pytest.fixture
def stub():
    with run_stub_server() as server:
        yield server


@pytest.fixture
def runtime(tmp_path):
    return Runtime(cache=tmp_path / "cache")
