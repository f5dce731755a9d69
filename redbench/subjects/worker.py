"""The process that a Python subject lives in. Standard library only, for Python 3.9 and later.

Descriptor 3 is a socket to redbench, so the subject may use the standard streams as it likes.
Both sides write lines of JSON. The first that arrives names the function; each later one is a
request. The first letter of a line that leaves tells a progress event from a result.
"""

from __future__ import annotations

import sys

if sys.hexversion < 0x03090000:
    sys.exit("redbench needs Python 3.9 or later as a subject's interpreter")
if __name__ == "__main__" and not getattr(sys.flags, "safe_path", False):
    del sys.path[0]  # this folder's modules are not the subject's

import _thread
import hashlib
import importlib
import importlib.machinery
import importlib.util
import inspect
import json
import os
import resource
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_RSS_UNIT = 1 if sys.platform == "darwin" else 1024
_STANDARD = os.path.dirname(os.__file__) + os.sep


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):  # numpy, torch
        return value.tolist()
    if hasattr(value, "model_dump"):  # pydantic
        return value.model_dump(mode="json")
    if hasattr(value, "__dataclass_fields__"):
        return {name: getattr(value, name) for name in value.__dataclass_fields__}
    raise TypeError(f"JSON cannot hold a value of type {type(value).__name__}")


encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False, default=_plain).encode


def explain(error: BaseException) -> str:
    """Return the exception and its last frame, and the last one in the user's own source."""
    frames, step = [], error.__traceback__
    while step:
        code = step.tb_frame.f_code
        if code.co_filename != __file__ and not code.co_filename.startswith("<frozen"):
            frames.append((code.co_filename, step.tb_lineno, code.co_name))
        step = step.tb_next
    own = [frame for frame in frames if _is_source(frame[0])]
    places = ", from ".join("{}:{} in {}".format(*f) for f in dict.fromkeys(frames[-1:] + own[-1:]))
    try:
        text = f"{type(error).__name__}: {error}".removesuffix(": ")
    except Exception:
        text = type(error).__name__
    return text[:100_000] + (f" (at {places})" if places else "")


def forget_peak_memory() -> None:
    """Let the next peak RSS be one request's. Only Linux can; elsewhere it is a lifetime's."""
    try:
        file = os.open("/proc/self/clear_refs", os.O_WRONLY)
        os.write(file, b"5")
        os.close(file)
    except OSError:
        pass


def _is_installed(path: str) -> bool:
    return "/site-packages/" in path or "/dist-packages/" in path


def _is_source(path: str) -> bool:
    return not (_is_installed(path) or path.startswith(_STANDARD))


class Modules:
    """Watches what is imported. Source is compiled afresh, so what ran is what was digested."""

    def __init__(self) -> None:
        self.known = set(sys.modules)
        self.count = 0
        self.compiled: dict[str, tuple[str, str]] = {}
        self.path: list[str] = []
        loader_class = importlib.machinery.SourceFileLoader
        cached_code = loader_class.get_code

        def get_code(loader: Any, name: str) -> Any:
            if not _is_source(loader.path):
                return cached_code(loader, name)
            source = loader.get_data(loader.path)
            digest = hashlib.sha256(source.replace(b"\r\n", b"\n")).hexdigest()
            self.compiled[loader.path] = (name, digest)
            return loader.source_to_code(source, loader.path)

        loader_class.get_code = get_code  # type: ignore[method-assign, assignment]

    def news(self) -> list[tuple[str, str, str | None, bool]]:
        """Return each new module's name, file and digest, and whether its name leads to it."""
        if len(sys.modules) == self.count and not self.compiled:
            return []
        modules = sys.modules.copy()
        self.count = len(modules)
        files: dict[str, tuple[str, str | None]] = {}
        for name in sorted(modules.keys() - self.known):
            try:  # a lazy module must not be woken
                file = object.__getattribute__(modules[name], "__dict__")["__file__"]
            except (AttributeError, KeyError):
                continue
            if isinstance(file, str) and file != __file__ and os.path.isfile(file):
                files.setdefault(file, (name, None))
        self.known.update(modules)
        compiled, self.compiled = self.compiled, {}
        return [
            (name, os.path.abspath(file), digest, not _is_source(file) or self.locate(name) == file)
            for file, (name, digest) in {**files, **compiled}.items()
            if _is_source(file) or _is_installed(file)
        ]

    def locate(self, name: str) -> str | None:
        """Return a module's file without importing it, on the path that the subject first had."""
        parts, places, spec = name.split("."), self.path, None
        for depth in range(len(parts)):
            partial = ".".join(parts[: depth + 1])
            try:
                specs = (finder.find_spec(partial, places) for finder in sys.meta_path)
                if (spec := next(filter(None, specs), None)) is None:
                    return None
                places = list(spec.submodule_search_locations or ())
            except Exception:  # other people's finders, or a namespace that is not imported yet
                found = (os.path.join(place, parts[depth]) for place in places)
                places, spec = list(filter(os.path.isdir, found)), None
        return spec.origin if spec else None


def load(setup: dict[str, Any]) -> Any:
    if "pickle" in setup:
        return sys.modules["cloudpickle"].loads(bytes.fromhex(setup["pickle"]))
    name, _, attributes = setup["function"].partition(":")
    if "file" in setup:
        loader = importlib.machinery.SourceFileLoader("redbench_builtin", setup["file"])
        spec: Any = importlib.util.spec_from_loader(loader.name, loader)
        found: Any = sys.modules.setdefault(loader.name, importlib.util.module_from_spec(spec))
        loader.exec_module(found)
    else:
        found = importlib.import_module(name)
    for attribute in attributes.split("."):
        found = getattr(found, attribute)
    if not callable(found):
        raise TypeError(f"{attributes} is not a function")
    return found


class Worker:
    def __init__(self) -> None:
        os.set_inheritable(3, False)
        self.incoming = os.fdopen(3, "rb")
        self.outgoing = os.fdopen(3, "wb", closefd=False)
        self.lock = _thread.RLock()
        self.pid = os.getpid()
        self.loop: Any = None
        self.current: object = None  # the request that may report progress

    def send(self, line: str) -> None:
        with self.lock:
            self.outgoing.write(line.encode())
            self.outgoing.flush()

    def start(self) -> bool:
        """Load the function, and say what that took."""
        setup = json.loads(self.incoming.readline())
        sys.path[:] = dict.fromkeys([*map(os.path.abspath, setup["path"]), *sys.path])
        if "pickle" in setup:
            importlib.import_module("cloudpickle")  # redbench's own, so not watched
        self.modules = Modules()
        result: dict[str, Any] = {}
        try:
            self.function = load(setup)
            self.wants_progress = "progress" in inspect.signature(self.function).parameters
            if inspect.iscoroutinefunction(self.function):
                self.event_loop()
        except BaseException as error:
            result["exception"] = explain(error)
        self.home = os.getcwd()
        self.modules.path = list(sys.path)
        result["modules"] = self.modules.news()
        facts = {
            "python": "{} {}.{}".format(sys.implementation.name, *sys.version_info),
            "path": [os.path.abspath(folder) for folder in sys.path],
            "located": {name: self.modules.locate(name) for name in setup["locate"]},
        }
        self.send(f"R{encode(result)}\t{encode(facts)}\n")
        return "exception" not in result

    def event_loop(self) -> Any:
        if self.loop is None:  # one for all requests, since clients stay bound to theirs
            import asyncio

            self.loop = asyncio.new_event_loop()
            asyncio.set_event_loop(self.loop)
        return self.loop

    def answer(self, request: Any, cwd: str | None, in_step: bool) -> None:
        def progress(**fields: Any) -> None:
            at_s, number = time.perf_counter() - started, 0
            with self.lock:
                if self.current is progress and os.getpid() == self.pid:
                    self.send(f"E{at_s}\t{encode(fields)}\n")
                    if in_step:  # redbench says whether to be interrupted at this very point
                        number = int(self.incoming.readline())
            if number:
                os.killpg(0, number)

        result: dict[str, Any] = {}
        answer, self.current = None, progress
        extra = {"progress": progress} if self.wants_progress else {}
        if cwd:
            os.chdir(cwd)
        forget_peak_memory()
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        cpu_s, started = time.process_time(), time.perf_counter()
        try:
            answer = self.function(request, **extra)
            if type(answer) is not dict and inspect.isawaitable(answer):
                answer = self.event_loop().run_until_complete(answer)
        except BaseException as error:
            answer, result["exception"] = None, explain(error)
        wall_s, cpu_s = time.perf_counter() - started, time.process_time() - cpu_s
        if os.getpid() != self.pid:  # the subject forked, and both returned
            os._exit(0)
        self.current = None
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        cpu_s += (children.ru_utime - before.ru_utime) + (children.ru_stime - before.ru_stime)
        rss = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        if children != before:  # one has ended, and their mark cannot be reset
            rss = max(rss, children.ru_maxrss)
        result["used"] = (int(wall_s * 1e9), int(cpu_s * 1e9), rss * _RSS_UNIT)
        if modules := self.modules.news():
            result["modules"] = modules
        if cwd:
            os.chdir(self.home)
        try:
            text = encode(answer)
        except Exception as error:
            text, result["malformed"] = "null", f"the answer is not JSON: {error}"
        self.send(f"R{encode(result)}\t{text}\n")


if __name__ == "__main__":
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    worker = Worker()
    if worker.start():
        for line in worker.incoming:
            worker.answer(*json.loads(line))
