"""No test here opens a socket: each calls the guard's functions, or only raises an audit event."""

import subprocess
import sys

import pytest

from tests.helpers.loopback_only import NonLoopbackError, check_event, check_host


@pytest.mark.parametrize("host", ["127.0.0.1", "127.8.0.1", "::1", "localhost", b"localhost", None])
def test_loopback_is_allowed(host):
    assert check_host(host) is None


@pytest.mark.parametrize(
    "host", ["192.0.2.1", "2001:db8::1", "::ffff:192.0.2.1", "a.invalid", b"127.0.0.1.invalid"]
)
def test_other_hosts_are_rejected(host):
    with pytest.raises(NonLoopbackError):
        check_host(host)


@pytest.mark.parametrize(
    ("event", "arguments"),
    [
        ("socket.connect", (None, ("192.0.2.1", 80))),
        ("socket.sendto", (None, ("192.0.2.1", 53))),
        ("socket.getaddrinfo", ("a.invalid", 443, 0, 0, 0)),
        ("socket.getnameinfo", (("192.0.2.1", 80),)),
    ],
)
def test_connections_and_lookups_are_checked(event, arguments):
    with pytest.raises(NonLoopbackError):
        check_event(event, arguments)


def test_guard_is_active_in_this_process_and_in_child_processes():
    with pytest.raises(PermissionError, match="only loopback"):
        sys.audit("socket.gethostbyname", "a.invalid")
    program = "import sys; sys.audit('socket.gethostbyname', 'a.invalid')"
    child = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "only loopback" in child.stderr
