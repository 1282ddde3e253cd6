"""Webhooks: their signature, the fields that we read of those that interest us, and GitHub's record of them."""

import hmac
from collections.abc import AsyncIterator, Mapping
from datetime import datetime, timedelta
from urllib.parse import parse_qs

from pydantic import AliasPath, AwareDatetime, BaseModel, Field, ValidationError

from bot.github.accounts import Repository, RepositoryName, User
from bot.github.client import Client
from bot.github.pulls import Pull
from bot.github.runs import WorkflowRun
from bot.model.json_text import replace_unstorable_characters

MAX_GUID_LENGTH = 100
REDELIVERY_WINDOW = timedelta(days=3)
FORM = "application/x-www-form-urlencoded"


class BadSignature(Exception):
    pass


class Malformed(Exception):
    pass


class _Id(BaseModel):
    id: int


class _Named(BaseModel):
    name: str


class Event(BaseModel):
    action: str
    installation: _Id


class RepositoryEvent(Event):
    repository: Repository


class RunFinished(RepositoryEvent):
    workflow_run: WorkflowRun
    workflow: _Named | None = None


class RunStarted(RepositoryEvent):
    event: str = Field(validation_alias=AliasPath("workflow_run", "event"))
    sha: str = Field(validation_alias=AliasPath("workflow_run", "head_sha"))


class PullChanged(RepositoryEvent):
    pull_request: Pull
    changes: dict[str, object] | None = None


class _Issue(BaseModel):
    number: int
    user: User | None = None
    pull_request: dict[str, object] | None = None


class _NewComment(BaseModel):
    id: int
    body: str | None = None
    user: User | None = None
    created_at: AwareDatetime


class Commented(RepositoryEvent):
    issue: _Issue
    comment: _NewComment


class RepositoryChanged(RepositoryEvent):
    former_default_branch: str | None = Field(None, validation_alias=AliasPath("changes", "default_branch", "from"))


class InstallationChanged(Event):
    pass


class RepositoriesRemoved(Event):
    repositories_removed: list[RepositoryName] = []


_PULL_ACTIONS = ("opened", "reopened", "synchronize", "edited", "ready_for_review", "unlocked", "closed")
# By event and action
INTERESTING: dict[str, Mapping[str, type[Event]]] = {
    "workflow_run": {"completed": RunFinished, "in_progress": RunStarted},
    "pull_request": dict.fromkeys(_PULL_ACTIONS, PullChanged),
    "issue_comment": {"created": Commented},
    "repository": dict.fromkeys(("deleted", "transferred", "renamed", "edited"), RepositoryChanged),
    "installation": dict.fromkeys(("deleted", "suspend", "new_permissions_accepted"), InstallationChanged),
    "installation_repositories": {"removed": RepositoriesRemoved},
}


def verify(headers: Mapping[str, str], body: bytes, secret: str) -> None:
    """Stricter than gidgethub, which also takes SHA-1."""
    expected = "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()
    given = headers.get("x-hub-signature-256", "")
    if not (given.isascii() and hmac.compare_digest(given, expected)):
        raise BadSignature


def read(headers: Mapping[str, str], body: bytes) -> tuple[str, Event | None]:
    """The delivery's guid, and the event if it is of interest."""
    framing = ("content-type", "x-github-event", "x-github-delivery")
    if missing := [name for name in framing if not headers.get(name)]:
        raise Malformed(f"the {missing[0]} header is missing")
    content_type, name, guid = (headers[name] for name in framing)
    if not (guid.isascii() and len(guid) <= MAX_GUID_LENGTH):
        raise Malformed("the x-github-delivery header is not a guid")
    document, actions = _read_json(content_type.lower(), body), INTERESTING.get(name, {})
    try:
        # Straight from the JSON, since making objects of all that is never read would be most of a webhook's cost.
        action = _Action.model_validate_json(document).action
        if actions and action is None:
            raise Malformed("action: Field required")
        kind = actions.get(str(action))
        return guid, kind.model_validate_json(document) if kind else None
    except ValidationError as error:
        fault = error.errors()[0]
        if not fault["loc"]:
            raise Malformed(
                f"the body is not {'JSON' if fault['type'] == 'json_invalid' else 'a JSON object'}"
            ) from None
        raise Malformed(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}") from None


class _Action(BaseModel):
    action: object = None


def _read_json(content_type: str, body: bytes) -> bytes:
    if not content_type.startswith((FORM, "application/json")):
        raise Malformed("the body is not JSON")
    try:
        if content_type.startswith(FORM):  # one field holds the JSON
            body = parse_qs(body.decode())["payload"][0].encode()
    except (LookupError, ValueError):
        raise Malformed("the body is not JSON") from None
    return replace_unstorable_characters(body)


class Delivery(BaseModel):
    """One try. A redelivery has a new id and the same guid."""

    id: int
    guid: str
    delivered_at: AwareDatetime
    status: str
    status_code: int
    event: str
    action: str | None = None

    @property
    def succeeded(self) -> bool:
        return 200 <= self.status_code < 300


async def list_deliveries(app: Client, moment: datetime) -> AsyncIterator[Delivery]:
    """Newest first. GitHub's own filter for failures would miss time-outs."""
    async for delivery in app.each(Delivery, "/app/hook/deliveries{?per_page}", per_page=100):
        if delivery.delivered_at < moment:
            return
        yield delivery


async def redeliver(app: Client, delivery_id: int) -> None:
    await app.post(object, "/app/hook/deliveries/{id}/attempts", id=delivery_id)
