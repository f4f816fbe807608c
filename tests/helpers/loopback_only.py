"""A pytest plugin: tests and their Python subprocesses can connect only to loopback."""

import ipaddress
import os
import shutil
import sys
import tempfile
from pathlib import Path

_SEND_EVENTS = {"socket.connect", "socket.sendto", "socket.sendmsg"}
_LOOKUP_EVENTS = {"socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"}


class NonLoopbackError(PermissionError):
    """A socket call named a host other than loopback."""


def check_host(host):
    """Raise NonLoopbackError unless `host` is a loopback or unspecified address."""
    name = host.decode() if isinstance(host, bytes) else host
    if name in (None, "", "localhost"):
        return
    try:
        address = ipaddress.ip_address(name)
        address = getattr(address, "ipv4_mapped", None) or address
        is_allowed = address.is_loopback or address.is_unspecified
    except ValueError:
        is_allowed = False
    if not is_allowed:
        raise NonLoopbackError(f"tests may reach only loopback, not {name}")


def check_event(event, arguments):
    """Check an audit `event`. An address in `arguments` that is not a tuple is a Unix socket."""
    if event in _LOOKUP_EVENTS:
        check_host(arguments[0])
    elif event == "socket.getnameinfo":
        check_host(arguments[0][0])
    elif (
        event in _SEND_EVENTS
        and isinstance(arguments[1], tuple)
        and isinstance(arguments[1][0], str)
    ):
        check_host(arguments[1][0])


def pytest_configure(config):
    directory = Path(tempfile.mkdtemp(prefix="loopback-only-"))
    config.add_cleanup(lambda: shutil.rmtree(directory))
    shutil.copy(__file__, directory / "sitecustomize.py")
    inherited_path = os.environ.get("PYTHONPATH")
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(directory), inherited_path]))
    # A proxy on loopback could forward a request, and tests must not use a real API key.
    os.environ.update(no_proxy="*", NO_PROXY="*", HF_HUB_OFFLINE="1")
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL"):
        os.environ.pop(name, None)


sys.addaudithook(check_event)
