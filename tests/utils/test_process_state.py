import decimal
import logging
import multiprocessing
import os
import signal
import sys
import warnings

import numpy as np
import pytest
import sklearn
import torch

from harness.utils.process_state import ProcessState, preserve_process_state

MODULES = decimal, logging, multiprocessing, os, signal, sys, warnings, sklearn, torch
CHANGES = {
    "os.chdir('/')": "os.getcwd()",
    "os.environ['ADDED'] = '1'; del os.environ['PATH']": "dict(os.environ)",
    "sys.path = ['x']": "list(sys.path)",
    "sys.stdout = None": "sys.stdout",
    "sys.setrecursionlimit(5432)": "sys.getrecursionlimit()",
    "warnings.simplefilter('error')": "list(warnings.filters)",
    "logging.disable()": "logging.root.isEnabledFor(50)",
    "decimal.getcontext().prec = 2": "decimal.Decimal(1) / 3",
    "signal.signal(signal.SIGUSR1, print)": "signal.getsignal(signal.SIGUSR1)",
    "signal.alarm(1000)": "signal.getitimer(signal.ITIMER_REAL)",
    "multiprocessing.set_start_method('spawn', True)": "multiprocessing.get_start_method(True)",
    "np.seterr(all='raise')": "np.geterr()",
    "np.set_printoptions(precision=1)": "str(np.array([0.123]))",
    "np.random.random = None": "np.random.random",
    "sklearn.set_config(assume_finite=True)": "sklearn.get_config()",
    "torch.set_default_dtype(torch.float64)": "torch.zeros(1).dtype",
    "torch.set_default_device('meta')": "torch.zeros(1).device",
    "torch.set_grad_enabled(False)": "torch.is_grad_enabled()",
    "torch.backends.cudnn.deterministic = True": "torch.backends.cudnn.deterministic",
    "torch.set_float32_matmul_precision('medium')": "torch.get_float32_matmul_precision()",
}


@pytest.mark.parametrize("statement", CHANGES)
def test_change_is_undone(statement):
    namespace = {"np": np} | {module.__name__: module for module in MODULES}
    expected = eval(CHANGES[statement], namespace)
    with preserve_process_state():
        exec(statement, namespace)
        assert eval(CHANGES[statement], namespace) != expected
    assert eval(CHANGES[statement], namespace) == expected


def test_library_that_is_imported_later_gets_its_defaults(monkeypatch):
    with monkeypatch.context() as patch:
        patch.delitem(sys.modules, "torch")
        state = ProcessState()
    torch.set_default_dtype(torch.float64)
    assert state.restore() and torch.get_default_dtype() == torch.float32
