"""What the queue needs to know about a piece of work."""

import random
import zlib
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import ClassVar

from pydantic import BaseModel, ConfigDict

from bot.store.schema import Scope
from bot.store.tasks import UNDISPATCHED, StoredTask


def one_of(lanes: int, name: str, key: object) -> str:
    """A lane for this key. Queued work keeps its lane, so a changed count lets one key run in two lanes for a while."""
    return f"{name}-{zlib.crc32(str(key).encode()) % lanes}"


@dataclass(frozen=True)
class Trigger:
    """The webhook behind a task. The tasks that follow from it inherit it."""

    delivery: str | None
    arrived: datetime  # or, for a task that is set for later, when it is due


class Task(BaseModel):
    """Stored as JSON, which later releases must read: a new field needs a default, and a kind keeps its name."""

    model_config = ConfigDict(frozen=True)
    kind: ClassVar[str]
    obeys_pause: ClassVar[bool] = True  # false if it makes no request that the installation's rate limits count

    installation: int
    repository: int = 0
    repository_name: str = ""  # for people; requests go by the id

    @property
    def scope(self) -> Scope:
        return Scope(self.installation, self.repository)

    @property
    def lane(self) -> str:
        """An installation's tasks in one lane run one at a time, over all replicas."""
        raise NotImplementedError

    @property
    def merge_key(self) -> str | None:
        """If a task with the same key has not started yet, it stands in for this one."""
        return None

    @property
    def subject(self) -> dict[str, str | int]:
        """What it is about, for logs."""
        return {"installation": self.installation, "repository": self.repository_name}

    def stored(self, trigger: Trigger | None = None) -> StoredTask:
        now = datetime.now(UTC)
        return StoredTask(
            id=f"{random.getrandbits(128):032x}",  # uuid4 makes a system call, and so loses its turn to other threads
            kind=self.kind,
            payload=self.model_dump_json(),
            installation=self.installation,
            repository=self.repository,
            lane=f"{self.installation}:{self.lane}",
            waiting_as=self.merge_key and f"{self.kind}:{self.installation}:{self.repository}:{self.merge_key}",
            claim=UNDISPATCHED,
            delivery=trigger.delivery if trigger else None,
            created=trigger.arrived if trigger else now,
            due=max(now, trigger.arrived) if trigger else now,
        )
