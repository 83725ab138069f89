"""Sends GET requests to Kubernetes through `kubectl get --raw`, so that any kubeconfig works as it does for kubectl."""

import json
import re
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from tempfile import TemporaryFile
from threading import Lock, Thread
from typing import IO, Any

import psutil

from yksched.files import MIB

_LONGEST_LINE = 256 * MIB  # A page of a list is one line.
_LONGEST_MESSAGE = 300
_SECONDS_TO_READ_THE_KUBECONFIG = 30
# kubectl quotes a header or a proxy's URL that it cannot use.
_SECRET = re.compile(r"(?<=Bearer ).*|(?<=Basic ).*|(?<=://)[^\"]*(?=@)")


class KubernetesError(Exception):
    """A request has failed. The message is one line, and holds no secret."""


class SilenceError(KubernetesError):
    pass


class Kubectl:
    """Raises KubernetesError if kubectl is not installed. Several threads may send requests at once."""

    def __init__(self) -> None:
        program = shutil.which("kubectl")
        if program is None:
            raise KubernetesError("kubectl is not on the PATH")
        self._command = [program]
        self._lock = Lock()
        self._running: set[subprocess.Popen[bytes]] = set()
        self._is_closed = False
        # Stay with this context, even if the user switches to another meanwhile. A service account has none.
        with suppress(KubernetesError):
            context = b"".join(self._lines(["config", "current-context"], _SECONDS_TO_READ_THE_KUBECONFIG))
            self._command.append(f"--context={context.decode(errors='replace').strip()}")

    def get(self, path: str, longest_silence: float) -> dict[str, Any]:
        return _parse(b"".join(self._lines(["get", "--raw", path], longest_silence)))

    def stream(self, path: str, longest_silence: float) -> Iterator[dict[str, Any]]:
        """One object for each line. The lines are split as bytes, because Unicode has more line ends than JSON."""
        for line in self._lines(["get", "--raw", path], longest_silence):
            if line.strip():
                yield _parse(line)

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            for process in self._running:
                _kill(process)

    def _lines(self, arguments: list[str], longest_silence: float) -> Iterator[bytes]:
        with self._started(arguments) as (process, errors):
            assert process.stdout
            watchdog = _Watchdog(process, longest_silence)
            while (line := process.stdout.readline(_LONGEST_LINE)).endswith(b"\n") or len(line) == _LONGEST_LINE:
                watchdog.heard_at = time.monotonic()
                yield line
            has_failed = process.wait() != 0
            if watchdog.has_killed:
                raise SilenceError(f"no answer within {longest_silence:g} s")
            if has_failed:
                raise KubernetesError(_message(errors))
            yield line

    @contextmanager
    def _started(self, arguments: list[str]) -> Iterator[tuple[subprocess.Popen[bytes], IO[bytes]]]:
        with ExitStack() as stack:
            with self._lock:
                if self._is_closed:
                    raise KubernetesError("the recorder has stopped")
                try:
                    errors = stack.enter_context(TemporaryFile())
                    process = subprocess.Popen(
                        self._command + arguments,
                        stdin=subprocess.DEVNULL,
                        stdout=subprocess.PIPE,
                        stderr=errors,
                        start_new_session=True,  # Ctrl-C must not reach it before the last poll.
                    )
                except OSError as error:
                    raise KubernetesError(f"kubectl cannot be started: {error.strerror}") from None
                stack.enter_context(process)
                self._running.add(process)
            try:
                yield process, errors
            finally:
                with self._lock:
                    self._running.discard(process)
                _kill(process)


class _Watchdog:
    """Kills a process that has been silent for too long."""

    def __init__(self, process: subprocess.Popen[bytes], longest_silence: float) -> None:
        self.heard_at = time.monotonic()
        self.has_killed = False
        Thread(target=self._guard, args=(process, longest_silence), daemon=True).start()

    def _guard(self, process: subprocess.Popen[bytes], longest_silence: float) -> None:
        while (left := self.heard_at + longest_silence - time.monotonic()) > 0:
            with suppress(subprocess.TimeoutExpired):
                process.wait(left)
                return
        self.has_killed = True
        _kill(process)


def _kill(process: subprocess.Popen[bytes]) -> None:
    """With its children, such as a login plugin that hangs."""
    if process.poll() is None:
        with suppress(psutil.Error):
            for child in psutil.Process(process.pid).children(recursive=True):
                child.kill()
        process.kill()


def _parse(text: bytes) -> dict[str, Any]:
    try:
        data = json.loads(text.decode(errors="replace"))
    except (ValueError, RecursionError):
        data = None
    if not isinstance(data, dict):
        raise KubernetesError("the reply is not Kubernetes' JSON")
    return data


def _message(errors: IO[bytes]) -> str:
    """kubectl's own verdict is its last line. Those before it are warnings, or come from a login plugin."""
    errors.seek(0)
    lines = errors.read(MIB).decode(errors="replace").strip().split("\n")
    return _SECRET.sub("…", lines[-1])[:_LONGEST_MESSAGE] or "kubectl failed, and did not say why"
