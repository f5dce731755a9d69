"""What the drivers of all kinds of subject have in common."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import orjson

from redbench.records.text import public_line
from redbench.subjects.config import Subject
from redbench.subjects.identity import declared_content
from redbench.subjects.replies import Fault
from redbench.subjects.supervisor import Supervisor
from redbench.subjects.variables import (
    declared_environment,
    is_distinctive,
    minimal_environment,
    secrets_of,
)
from redbench.tasks.bench import Failure, Interrupt, Reply

if TYPE_CHECKING:
    from redbench.endpoint.meter import Meter

Request = dict[str, Any]

_MESSAGE_ENDS = 300  # characters kept at each end of a long message


class Driver:
    """One arm's way to its subject. By itself it runs nothing, which suits stored answers."""

    def __init__(self, name: str, subject: Subject, root: Path) -> None:
        self.name, self.subject, self.root = name, subject, root
        self.content: dict[str, str] = {}  # the subject's identity, once started
        self.secrets = secrets_of(subject, root)
        # As they would stand inside a JSON string.
        self._hidden = [orjson.dumps(s)[1:-1] for s in filter(is_distinctive, self.secrets)]
        self._env = minimal_environment() | declared_environment(subject, root)
        self._supervisor = Supervisor()

    async def start(
        self, lanes: int, warm_ups: Sequence[Request], *, meter: "Meter | None" = None
    ) -> list[Reply]:
        """Get ready for `lanes` requests at once. Return the warm-ups' replies, up to a failure."""
        self.content = self.known_content()
        replies = []
        for request in warm_ups if self.subject.answers is None else ():
            replies.append(await self.ask(request, meter=meter))
            if replies[-1].failure:
                break
        return replies

    async def ask(
        self,
        request: Request,
        *,
        meter: "Meter | None" = None,
        cwd: Path | None = None,
        fresh: bool = False,
        interrupt: Interrupt | None = None,
    ) -> Reply:
        """Return the reply to one request. The subject's faults are in it, and never raised."""
        raise TypeError("stored answers are read, not asked for")

    async def recheck(self, keys: Iterable[str]) -> dict[str, str]:
        """Return what these keys of a content are now, without those that are gone."""
        now = self.known_content()
        return {key: now[key] for key in keys if key in now}

    async def close(self) -> None:
        await self._supervisor.close()

    def known_content(self) -> dict[str, str]:
        """Return the part of the content that is known without running the subject."""
        return declared_content(self.subject, self.root)

    def _failure(self, fault: Fault, request: Request) -> Failure:
        return Failure("subject", fault.code, self._public(fault.message, request))

    def _public(self, message: str, request: Request | None = None) -> str:
        token = (request or {}).get("endpoint", {}).get("api_key", "")
        text = public_line(message, self.root, (*self.secrets, token))
        if len(text) > 2 * _MESSAGE_ENDS:  # cut last, or half a secret would get through
            text = f"{text[:_MESSAGE_ENDS]} ... {text[-_MESSAGE_ENDS:]}"
        return text


async def with_endpoint(
    request: Request, meter: "Meter | None", token: str | None = None
) -> Request:
    return request if meter is None else {**request, "endpoint": await meter.access(token)}


def openai_variables(access: dict[str, Any]) -> dict[str, str]:
    """Return the variables that lead an unconfigured OpenAI client to the gateway."""
    return {"OPENAI_BASE_URL": access["url"], "OPENAI_API_KEY": access["api_key"]}
