"""A job is redone when something that it read has changed, and only then."""

import hashlib
import os
import shutil
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import harness
from harness.dependencies import file_state
from harness.dependencies.libraries import get_library_version
from harness.results.store import Store
from tests.helpers.cli import make_small_dataset, write_plugin

pytestmark = pytest.mark.usefixtures("in_empty_directory", "disable_report_files")

# libc reads and writes without an audit event, as safetensors, h5py and torch.save do.
NATIVE_IO = """
import ctypes, glob, importlib, importlib.util, multiprocessing, runpy, subprocess
libc = ctypes.CDLL(None)
def read_natively(path):
    descriptor, buffer = libc.open(os.fsencode(path), os.O_RDONLY), ctypes.create_string_buffer(9)
    libc.read(descriptor, buffer, 8), libc.close(descriptor)
    return buffer.value
def write_natively(path, text):
    descriptor = libc.creat(os.fsencode(path), 0o644)
    libc.write(descriptor, text.encode(), len(text)), libc.close(descriptor)
def read_text(path):
    return pathlib.Path(path).read_text()
def load_module(path):
    spec = importlib.util.spec_from_file_location("loaded", path)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module
NAME = "".join(["model/", "w"])  # no constant is the path
"""


def write_constant_plugin(expression, statement="pass", top="", fields="path: str = ''", at="p.py"):
    """Write a plugin whose scores all equal `expression`."""
    body = f"{statement}\nreturn np.full((len(problems), 8), float({expression}))"
    return write_plugin(Path(at), body, fields, NATIVE_IO + top)


def run_small(solvers, tasks="id/center", **options):
    return harness.run(solvers, tasks, data=make_small_dataset(), out="o", jobs=1, **options)


def get_values(solvers, tasks="id/center", **options):
    return set(run_small(solvers, tasks, **options).records().score_0)


def write_inputs(value):
    Path("model").mkdir(exist_ok=True)
    for name, text in ("w.txt", f"{value}"), ("w.py", f"K = {value}"):
        path = Path("model", name)
        times = (path.stat().st_atime_ns, path.stat().st_mtime_ns) if path.exists() else None
        path.write_text(text)
        os.utime(path, **{"ns": times} if times else {})  # the size and the mtime stay equal


READERS = {
    "open": ("read_text(NAME + '.txt')", ""),
    "library": ("np.loadtxt(NAME + '.txt')", ""),
    "update mode": ("open(NAME + '.txt', 'r+').read()", ""),
    "beside the plugin": ("read_text(os.path.dirname(__file__) + f'/{NAME}.txt')", ""),
    "on import": ("K", "", "K = read_text(NAME + '.txt')"),
    "file parameter": ("read_natively(self.path)", "[path=model/w.txt]"),
    "directory parameter": ("read_natively(self.path + '/w.txt')", "[path=model]"),
    "constant": ("read_natively('model/w.txt')", ""),
    "global": ("read_natively(PATH)", "", "PATH = pathlib.Path(NAME + '.txt')"),
    "tested first": ("os.path.exists(NAME + '.txt') and read_natively(NAME + '.txt')", ""),
    "subprocess": ("subprocess.check_output(['cat', NAME + '.txt'])", ""),
    "forked child": (
        "multiprocessing.get_context('fork').Pool(1).apply(read_text, [NAME + '.txt'])",
        "",
    ),
    "importlib": ("load_module(NAME + '.py').K", ""),
    "sys.path in score": ("[os.sys.path.append('model'), importlib.import_module('w').K][1]", ""),
    "runpy": ("runpy.run_path(NAME + '.py')['K']", ""),
}


@pytest.mark.parametrize("reader", READERS)
def test_changed_file_redoes_the_job_and_is_named(reader, executed_jobs, caplog):
    expression, arguments, *top = READERS[reader]
    spec = write_constant_plugin(expression, top="".join(top)) + arguments
    for value, job_count in (1, 1), (1, 1), (2, 2), (2, 2):
        write_inputs(value)
        assert (get_values(spec), len(executed_jobs)) == ({value}, job_count)
    assert "Redoing 1 job of p" in caplog.text and "(id/center): model" in caplog.text


@pytest.mark.slow
@pytest.mark.parametrize("method", ["spawn", "forkserver"])
def test_file_that_a_spawned_child_reads_is_a_dependency(method):
    pool = f"multiprocessing.get_context({method!r}).Pool(1)"
    plugin = write_constant_plugin(f"{pool}.apply(read_text, [NAME + '.txt'])")
    for value in 1, 2:
        write_inputs(value)
        assert get_values(plugin) == {value}


@pytest.mark.parametrize("expression", ["len(glob.glob('model/*'))", "os.path.exists('model/a')"])
def test_new_file_redoes_a_job_that_looked_for_it(expression, executed_jobs):
    write_inputs(1)
    plugin = write_constant_plugin(expression)
    (before,) = get_values(plugin)
    Path("model/a").touch()
    assert get_values(plugin) == get_values(plugin) == {before + 1}
    assert len(executed_jobs) == 2


def test_environment_variable_is_a_dependency_but_is_not_stored(monkeypatch, caplog):
    plugin = write_constant_plugin(
        "os.getenv('FACTOR', 1)", "dict(os.environ), os.getenv('MY_KEY')"
    )
    assert get_values(plugin) == {1}
    monkeypatch.setenv("FACTOR", "271828")
    (result,) = run_small(plugin).results
    assert result.records.scores[0, 0] == 271828 and "271828" not in str(result.dependencies)
    assert [key for key in result.dependencies if "variable" in key] == ["variable:FACTOR"]
    assert "the environment variable FACTOR is new" in caplog.text


def test_text_that_names_no_file_is_not_stored(executed_jobs):
    fields = "def __post_init__(self): self.token = 'secret' + '.part'"
    (result,) = run_small(write_constant_plugin(1, fields=fields)).results
    assert result.status == "done" and "secret" not in str(result.dependencies)


def test_copies_of_a_plugin_read_their_own_files(executed_jobs):
    for value in 1, 2:
        expression = "read_text(pathlib.Path(__file__).with_name('w'))"
        plugin = write_constant_plugin(expression, at=f"copy{value}/p.py")
        Path(f"copy{value}/w").write_text(str(value))
        assert get_values(plugin) == {value}
    assert get_values("copy1/p.py,copy2/p.py") == {1, 2}


WRITERS = {
    "log": "print(time.time(), file=open('log.txt', 'a'))",
    "log with a header": "os.path.exists('log.txt'); print(time.time(), file=open('log.txt', 'a'))",
    "log in a named directory": (
        "pathlib.Path(self.path, f'{time.time()}.log').write_text(str(time.time()))"
    ),
    "numbered log directory": (
        "(d := pathlib.Path('model', f'v{len(os.listdir(\"model\"))}')).mkdir()"
    ),
    "torch.save to a named file": "import torch; torch.save(time.time(), self.path)",
    "native save": "write_natively('best.pt', str(time.time()))",
    "native save and load": "write_natively(NAME, str(time.time())); read_text(NAME)",
    "read and rewrite": (
        "p = pathlib.Path('n'); p.write_text(str(int(p.read_text()) + 1 if p.exists() else 0))"
    ),
    "temporary file": (
        "import tempfile\nwith tempfile.TemporaryDirectory() as d:"
        " write_natively(d + '/a', '1'); time.sleep(0.01); read_text(d + '/a')"
    ),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_files_that_jobs_write_redo_nothing(writer, executed_jobs):
    write_inputs(1)
    spec = write_constant_plugin(1, "time.sleep(0.01)\n" + WRITERS[writer])
    if "named" in writer:
        spec += "[path=model]" if "directory" in writer else "[path=model/w.txt]"
    for _ in range(2):
        results = run_small(spec, seeds=3).results
        assert {(result.status, result.message) for result in results} == {("done", "")}
    assert len(executed_jobs) == 3


@pytest.mark.parametrize("arguments", ["", "[path=model]", "[path=model/log.txt]"])
def test_log_that_is_also_written_outside_jobs_redoes_nothing(arguments, executed_jobs):
    write_inputs(1)
    statement = "os.path.exists('model/log.txt'); print(1, file=open('model/log.txt', 'a'))"
    spec = write_constant_plugin(1, statement, top=statement) + arguments
    assert get_values(spec) == get_values(spec) == {1} and len(executed_jobs) == 1


@pytest.mark.parametrize("library", ["safetensors", "pyarrow"])
def test_native_reader_of_a_computed_path_is_recorded(library):
    if library == "safetensors":
        save_file = pytest.importorskip("safetensors.numpy").save_file
        top, expression = "from safetensors.numpy import load_file", "load_file(NAME)['k'][0]"
    else:
        top, expression = "import pyarrow.parquet as pq", "pq.read_table(NAME)['k'][0].as_py()"

        def save_file(columns, path):
            pq.write_table(pa.table(columns), path)

    write_inputs(0)
    for value in 1, 2:
        save_file({"k": np.array([value])}, "model/w")
        assert get_values(write_constant_plugin(expression, top=top)) == {value}


def test_file_that_another_solver_wrote_is_an_input(executed_jobs):
    Path("model").mkdir()
    write = "pathlib.Path(self.path, 'w').write_text(str(self.k))"
    write_constant_plugin(0, write, fields="path: str = 'model'; k: int = 0", at="train.py")
    reader = write_constant_plugin("read_natively(self.path + '/w')") + "[path=model]"
    for value in 1, 2:
        run_small(f"train.py[k={value}]")
        assert get_values(reader) == {value}


def test_copy_of_a_project_still_depends_on_an_absolute_path(tmp_path, monkeypatch, executed_jobs):
    Path("a").mkdir()
    monkeypatch.chdir("a")
    write_inputs(1)
    assert get_values(
        write_constant_plugin(f"read_text({str(tmp_path)!r} + f'/a/{{NAME}}.txt')")
    ) == {1}
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    write_inputs(2)
    monkeypatch.chdir(tmp_path / "b")
    assert get_values("p.py") == {2}


def test_replacing_a_file_that_the_job_cached_redoes_it(executed_jobs):
    create = "os.path.exists('w') or pathlib.Path('w').write_text('1')"
    plugin = write_constant_plugin("read_text('w')", create)
    assert get_values(plugin) == get_values(plugin) == {1} and len(executed_jobs) == 1
    Path("w").write_text("2")
    assert get_values(plugin) == {2}


def test_row_never_averages_two_versions_of_a_file(executed_jobs, monkeypatch):
    write_inputs(1)
    plugin, write_result = write_constant_plugin("read_text(NAME + '.txt')"), Store.write_result
    with monkeypatch.context() as patch:
        patch.setattr(Store, "write_result", lambda *args: [write_result(*args), write_inputs(2)])
        summary = run_small(plugin, seeds=2).summary()
    assert list(summary.status) == ["failed", "done"]
    assert "model/w.txt changed during the run" in summary.message[0]
    assert set(harness.read_results("o").records().score_0) == {2}
    assert get_values(plugin, seeds=2) == {2} and len(executed_jobs) == 3


def install_library(version, text):
    metadata = Path("libraries", f"my_library-{version}.dist-info")
    for old in Path("libraries").glob("*.dist-info"):
        old.rename(metadata)
    metadata.mkdir(parents=True, exist_ok=True)
    Path("libraries/my_library.py").write_text(text)
    (metadata / "METADATA").write_text(f"Name: my-library\nVersion: {version}\n")
    digest = hashlib.sha256(text.encode()).hexdigest()
    (metadata / "RECORD").write_text(f"my_library.py,{digest},\n{metadata.name}/RECORD,,\n")


def test_changed_library_redoes_only_the_jobs_that_import_it(monkeypatch, tmp_path, caplog):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    install_library("1.0", "K = 1")
    monkeypatch.syspath_prepend(tmp_path / "libraries")
    lazy_import = "__import__('my_' + 'LIBRARY'.lower()).K"
    solvers = [write_constant_plugin(lazy_import), write_constant_plugin(0, at="other.py")]
    assert get_values(solvers, seeds=2) == {0, 1}
    install_library("2.0", "K = 2")
    assert get_values(solvers, seeds=2) == {0, 2}
    assert "2 jobs of p (id/center): my-library has changed from 1.0 to 2.0" in caplog.text
    assert "of other" not in caplog.text


@pytest.mark.parametrize("is_reinstalled", [True, False])
def test_library_changes_without_a_new_version(is_reinstalled, monkeypatch, tmp_path):
    install_library("1.0", "K = 1")
    monkeypatch.syspath_prepend(tmp_path / "libraries")
    before = get_library_version("my-library")
    time.sleep(0.02)
    if is_reinstalled:
        install_library("1.0", "K = 2")
    else:
        Path("libraries/my_library.py").write_text("K = 2")
    assert get_library_version("my-library") not in (before, file_state.MISSING)


def test_installing_an_optional_library_redoes_the_job(monkeypatch, tmp_path, executed_jobs):
    top = "try: from my_library import K\nexcept ImportError: K = 0"
    assert get_values(write_constant_plugin("K", top=top)) == {0}
    install_library("1.0", "K = 1")
    monkeypatch.syspath_prepend(tmp_path / "libraries")
    assert get_values("p.py") == {1}


def test_large_file_is_hashed_again_only_after_a_change(monkeypatch):
    calls, file_digest, path = [], hashlib.file_digest, Path("large")
    monkeypatch.setattr(hashlib, "file_digest", lambda *args: calls.append(1) or file_digest(*args))
    digests = []
    for byte in b"a", b"b", b"a":
        path.write_bytes(byte * 10**6)
        os.utime(path, (0, 0))
        time.sleep(0.03)
        digests += {file_state.hash_file(path) for _ in range(3)}
    assert len(calls) == 3 and digests[0] == digests[2] != digests[1]


RESUME = """\
path = runtime.checkpoints / 'value'
if not path.exists():
    path.parent.mkdir(parents=True); path.write_text(read_text(NAME + '.txt')); 1 / 0"""


@pytest.mark.parametrize("change", ["none", "file", "force"])
def test_checkpoint_is_resumed_only_if_its_inputs_are_unchanged(change, executed_jobs):
    write_inputs(1)
    plugin = write_constant_plugin("path.read_text()", RESUME)
    assert run_small(plugin).results[0].status == "failed"
    write_inputs(2 if change == "file" else 1)
    (result,) = run_small(plugin, force=change == "force").results
    assert result.status == ("done" if change == "none" else "failed")
    (result,) = run_small(plugin).results
    assert np.all(result.records.scores == (2 if change == "file" else 1))
    assert "file:model/w.txt" in result.dependencies
