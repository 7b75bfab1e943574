"""The process between a caller and its worker. It runs none of a user's code, and clears up when either of them ends.

The worker could not watch for itself: a loop in compiled code keeps its other threads from running.
"""

import contextlib
import os
import shutil
import signal
import stat
import sys
import time
from pathlib import Path
from typing import Any, NoReturn

SIGNAL_BASE = 128  # as in a shell, the status of a process that a signal ended is this plus the signal's number

_SECONDS_BETWEEN_LOOKS = 0.05
_TRIES_TO_REMOVE = 100
_IS_WORKER = "NNPORT_IS_WORKER"


def supervise(caller: int, scratch: Path) -> None:
    """Return in a new process, the worker, while this one watches it. `scratch` is made, and removed at the end."""
    if sys.platform != "win32":
        _fork_and_watch(caller, scratch)
    elif os.environ.pop(_IS_WORKER, None):
        _join_job(scratch.name)
    else:
        _start_and_watch(caller, scratch)


def remove_folder(folder: Path) -> None:
    """Files may be marked read-only, or be held for a moment by a process that has just been killed."""
    for _ in range(_TRIES_TO_REMOVE):
        shutil.rmtree(folder, ignore_errors=True)
        if not folder.exists():
            return
        with contextlib.suppress(OSError):
            for path in (folder, *folder.rglob("*")):
                if not path.is_symlink():
                    path.chmod(stat.S_IRWXU)
        time.sleep(_SECONDS_BETWEEN_LOOKS)


def _fork_and_watch(caller: int, scratch: Path) -> None:
    """The worker leads a process group, which holds whatever it starts."""
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})
    scratch.mkdir(stat.S_IRWXU)
    child = os.fork()
    if child == 0:
        os.setpgid(0, 0)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGTERM})
        return
    ended, status = 0, 0
    try:
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the caller's `close` ends the wait
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGTERM})
        while not ended and os.getppid() == caller:
            time.sleep(_SECONDS_BETWEEN_LOOKS)
            ended, status = os.waitpid(child, os.WNOHANG)
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        with contextlib.suppress(OSError):
            os.killpg(child, signal.SIGKILL)
        if not ended:
            os.kill(child, signal.SIGKILL)  # it may not have its group yet
            os.waitpid(child, 0)
        remove_folder(scratch)
        code = os.waitstatus_to_exitcode(status)
        os._exit(code if code >= 0 else SIGNAL_BASE - code)


if sys.platform == "win32":
    import _winapi
    import ctypes
    import subprocess

    def _start_and_watch(caller: int, scratch: Path) -> NoReturn:
        """Windows has no fork, so the same command runs again. A job holds it, and whatever it starts."""
        caller_handle = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, caller)
        kernel, job = _open_job(scratch.name)
        kernel.SetErrorMode(0x2)  # SEM_NOGPFAULTERRORBOX: a crash opens no dialog, which would wait for a click
        scratch.mkdir()
        os.environ[_IS_WORKER] = "1"
        child = subprocess.Popen([sys.executable, *sys.orig_argv[1:]], stdin=0, stdout=1)
        while child.poll() is None and _winapi.WaitForSingleObject(caller_handle, 0) == _winapi.WAIT_TIMEOUT:
            time.sleep(_SECONDS_BETWEEN_LOOKS)
        child.kill()  # it may not be in the job yet
        kernel.CloseHandle(job)
        remove_folder(scratch)
        os._exit(ctypes.c_int(child.wait()).value)

    def _join_job(name: str) -> None:
        kernel, job = _open_job(name)
        kernel.AssignProcessToJobObject(job, type(job)(-1))  # -1 stands for this process
        kernel.CloseHandle(job)

    def _open_job(name: str) -> tuple[Any, Any]:
        """Windows' kernel library, and a handle of the job, whose processes end when its last handle closes."""
        kernel = ctypes.WinDLL("kernel32")
        kernel.CreateJobObjectW.restype = ctypes.c_void_p
        job = ctypes.c_void_p(kernel.CreateJobObjectW(None, name))
        limits = (ctypes.c_uint32 * (36 if sys.maxsize > 2**32 else 28))()  # JOBOBJECT_EXTENDED_LIMIT_INFORMATION
        limits[4] = 0x2000  # its LimitFlags: JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
        kernel.SetInformationJobObject(job, 9, limits, ctypes.sizeof(limits))  # JobObjectExtendedLimitInformation
        return kernel, job
