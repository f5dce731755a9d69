"""A small process that starts one command at a time, times it, and ends all that it left.

It runs as a script, with a socket to redbench as its standard input. The socket closes however
redbench ends, and the command then goes too. An order is eight bytes: a negated signal number, or
the length of the job that follows. Reports are lines of text.
"""

import _socket
import marshal
import os
import select
import signal
import sys
import time
from _collections_abc import Iterator

ORDER_BYTES = 8
_GRACE_S = 0.5  # helpers that end with their parent need a moment to notice
_PR_SET_CHILD_SUBREAPER = 36
_RSS_UNIT = 1 if sys.platform == "darwin" else 1024
_SIGNALS = signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}

# Linux starts a program's peak RSS at the size of whatever called exec. So a subshell, the smallest
# thing at hand, calls it: it tells its pid, ends its parent so that we adopt it, and awaits the
# clock.
_LAUNCHER = (
    "(read -r _rb _rb_ </proc/self/stat; echo $_rb >&8; kill -9 $$;"
    ' read _rb <&9 && exec "$@" 8>&- 9<&-); :'
)


class Warden:
    def __init__(self, adopts: bool) -> None:
        self.adopts = adopts
        self.orders = _socket.socket(fileno=0)
        while os.open(os.devnull, os.O_RDONLY) < 9:  # keep clear of the numbers that a child gets
            pass
        self.wake, alarm = os.pipe()
        os.set_blocking(alarm, False)
        signal.set_wakeup_fd(alarm, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        self.group = 0

    def serve(self) -> None:
        while True:
            size, fds = self.order()
            if size > 0:  # otherwise a signal for a command that has ended
                argv, cwd, env, timeout_s = marshal.loads(self.receive(size))
                report = self.conduct(argv, cwd, env, fds, timeout_s)
                for fd in fds:  # held until now, so that redbench sleeps while the clock runs
                    os.close(fd)
                self.orders.sendall(f"ended {report}\n".encode())

    def order(self) -> tuple[int, list[int]]:
        head, extra, _, _ = self.orders.recvmsg(ORDER_BYTES, 256)
        fds = [fd for _, _, data in extra for fd in memoryview(data).cast("i")]
        for fd in fds:
            os.set_inheritable(fd, False)
        return int.from_bytes(head + self.receive(ORDER_BYTES - len(head)), signed=True), fds

    def receive(self, size: int) -> bytes:
        data = b""
        while len(data) < size:
            data += self.orders.recv(size - len(data)) or sys.exit()
        return data

    def conduct(
        self, argv: list[str], cwd: str, env: dict[str, str], fds: list[int], timeout_s: float
    ) -> str:
        try:
            os.chdir(cwd)
            # A shell drops the variables whose names it cannot spell.
            adopt = self.adopts and all(name.isidentifier() for name in env)
            pid, started = (self.launch_adopted if adopt else self.launch)(argv, env, fds)
        except (OSError, ValueError) as error:
            os.write(fds[2], f"cannot start {argv[0]}: {error}\n".encode(errors="replace"))
            return f"127 0 0 0 {time.monotonic()} 0 0 0"
        timed_out = killed = False
        while True:
            left = 3600 if killed else min(3600, max(0, started + timeout_s - time.monotonic()))
            ready = select.select([self.wake, 0], [], [], left)[0]
            now = time.monotonic()
            if self.wake in ready:
                os.read(self.wake, 4096)
            while (found := os.wait4(-1, os.WNOHANG))[0] not in (0, pid):
                pass
            if found[0]:
                break
            if 0 in ready:
                number = -self.order()[0]
            elif not killed and now - started >= timeout_s:
                number, timed_out = signal.SIGKILL, True
            else:
                continue
            killed = killed or number == signal.SIGKILL
            _send(-os.getpgid(pid) if self.adopts else -self.group, number)
        _, status, usage = found
        leftovers = self.sweep(0 if killed else _GRACE_S)
        return (
            f"{os.waitstatus_to_exitcode(status)} {timed_out:d} {usage.ru_maxrss * _RSS_UNIT}"
            f" {leftovers} {started} {now - started} {usage.ru_utime} {usage.ru_stime}"
        )

    def spawn(self, argv: list[str], env: dict[str, str], fds: dict[int, int]) -> int:
        actions = [(os.POSIX_SPAWN_DUP2, fd, number) for number, fd in fds.items()]
        self.group = os.posix_spawnp(
            argv[0], argv, env, file_actions=actions, setpgroup=0, setsigdef=_SIGNALS
        )
        self.orders.sendall(b"started %d\n" % self.group)
        return self.group

    def launch(self, argv: list[str], env: dict[str, str], fds: list[int]) -> tuple[int, float]:
        os.environ["PATH"] = env.get("PATH", os.defpath)
        started = time.monotonic()
        return self.spawn(argv, env, dict(enumerate(fds))), started

    def launch_adopted(
        self, argv: list[str], env: dict[str, str], fds: list[int]
    ) -> tuple[int, float]:
        (hear, tell), (wait, release) = os.pipe(), os.pipe()
        try:
            try:
                shell = ["/bin/sh", "-c", _LAUNCHER, "redbench", *argv]
                self.spawn(shell, env, dict(enumerate(fds)) | {8: tell, 9: wait})
            finally:
                os.close(tell)
            os.waitpid(self.group, 0)
            pid = int(os.read(hear, 32))
            os.read(self.wake, 4096)  # the shell's own end
            started = time.monotonic()
            os.write(release, b"\n")
            return pid, started
        finally:
            for fd in (hear, wait, release):
                os.close(fd)

    def sweep(self, grace_s: float) -> int:
        """End whatever outlived the command, and return how many processes that was."""
        deadline = time.monotonic() + grace_s
        while self.has_leftovers() and time.monotonic() < deadline:
            time.sleep(0.002)
        count = 0
        if self.adopts:
            while self.has_leftovers():  # each death hands us the next generation
                for pid in list(_children()):
                    if not _send(pid, signal.SIGKILL):  # another user's, after sudo
                        return count + 1
                    os.waitpid(pid, 0)
                    count += 1
        elif self.group:
            count = _send(-self.group, signal.SIGKILL)
        self.group = 0
        return int(count)

    def has_leftovers(self) -> bool:
        if not self.adopts:
            return bool(self.group) and _send(-self.group, 0)
        try:
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
        except ChildProcessError:
            return False
        return True


def _send(target: int, number: int) -> bool:
    try:
        os.kill(target, number)
    except OSError:
        return False
    return True


def _children() -> Iterator[int]:
    for name in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open(f"/proc/{name}/stat", "rb") as file:
                if int(file.read().rpartition(b")")[2].split()[1]) == os.getpid():
                    yield int(name)
        except (OSError, IndexError):  # it ended meanwhile
            continue


def _adopt_orphans() -> bool:
    import ctypes

    return bool(ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0)


if __name__ == "__main__":
    warden = Warden(sys.argv[1] == "adopt" and _adopt_orphans())
    try:
        warden.serve()
    finally:
        warden.sweep(0)
        os._exit(0)
