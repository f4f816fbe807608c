"""`check` runs a plugin as `run` does."""

from pathlib import Path

import pytest

import harness
from tests.helpers.cli import write_plugin
from tests.helpers.processes import SEGFAULT
from tests.runner.test_worker import write_learner

pytestmark = pytest.mark.usefixtures("in_empty_directory")


@pytest.mark.slow
def test_segfault_is_a_reported_failure(tmp_path):
    with pytest.raises(AssertionError, match=r"crashed.*SIGSEGV"):
        harness.check(write_plugin(tmp_path / "p.py", SEGFAULT))


@pytest.mark.usefixtures("check_in_process")
def test_each_call_has_the_checkpoints_and_process_state_of_a_job():
    fit = "runtime.checkpoints.mkdir(parents=True); (runtime.checkpoints / 'a').touch()"
    score = (
        "assert os.listdir(runtime.checkpoints) == ['a']; (runtime.checkpoints / 'b').touch(); "
        "os.chdir('directory'); return np.zeros((len(problems), 8))"
    )
    Path("directory").mkdir()
    harness.check(write_learner(fit, score))
