"""The JSON API. docs/api.md describes it, and /api/openapi.json is generated from its endpoints."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from aiohttp import web
from pydantic import ValidationError

from bot.web.access import Access, GitHubUnreachable, NotSignedIn, NotVisible
from bot.web.admission import Reader
from bot.web.api.endpoints import ENDPOINTS, Caller, Endpoint
from bot.web.api.openapi import describe_api
from bot.web.api.replies import Refusal
from bot.web.auth import signed_in

HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}


def setup(app: web.Application, access: Access, reader: Reader, of_features: Sequence[Endpoint[Any]]) -> None:
    endpoints = [*ENDPOINTS, *of_features]
    description = describe_api(endpoints)

    async def openapi(_request: web.Request) -> web.Response:
        return web.json_response(description)

    async def no_such_route(_request: web.Request) -> web.Response:
        return refuse(404, "there is no such route; /api/openapi.json lists them")

    app.add_routes(web.get(endpoint.path, _handler(endpoint, access, reader)) for endpoint in endpoints)
    app.add_routes([web.get("/api/openapi.json", openapi), web.get("/api/{rest:.*}", no_such_route)])


def _handler(
    endpoint: Endpoint[Any], access: Access, reader: Reader
) -> Callable[[web.Request], Awaitable[web.Response]]:
    async def handle(request: web.Request) -> web.Response:
        if not (token := await _token(request)):
            return refuse(401, "send a GitHub token, as in `Authorization: Bearer TOKEN`")
        given = [*request.query.items(), *request.match_info.items()]
        if len(dict(given)) < len(given):
            return refuse(400, "a parameter is given twice")
        try:
            parameters = endpoint.parameters.model_validate(dict(given))
        except ValidationError as error:
            return refuse(400, explain_faults(error))
        try:
            reply = await endpoint.answer(Caller(token, access, reader), parameters)
        except NotSignedIn as error:
            return refuse(401, str(error))
        except NotVisible as error:
            return refuse(404, str(error))
        except GitHubUnreachable as error:
            return refuse(503, str(error))
        return web.json_response(text=reply.model_dump_json(), headers=HEADERS)

    return handle


async def _token(request: web.Request) -> str | None:
    if "Authorization" not in request.headers:
        return person.token if (person := await signed_in(request)) else None
    return bearer_token(request)


def explain_faults(error: ValidationError) -> str:
    return "; ".join(f"{fault['loc'][0]}: {fault['msg']}" for fault in error.errors())


def bearer_token(request: web.Request) -> str | None:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    return token.strip() if scheme.lower() in ("bearer", "token") else None


def refuse(status: int, cause: str) -> web.Response:
    challenge = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    return web.json_response(Refusal(error=cause).model_dump(), status=status, headers=HEADERS | challenge)
