"""The API's OpenAPI description, generated from the models that the routes really use."""

from collections.abc import Sequence
from importlib import metadata
from typing import Any

from pydantic.json_schema import models_json_schema

from bot.web.api.endpoints import Endpoint
from bot.web.api.replies import Refusal, Reply

Json = dict[str, Any]

_SCHEMAS = "#/components/schemas/"
_REFUSALS = {
    "400": "A parameter is wrong",
    "401": "There is no token that GitHub accepts",
    "404": "It does not exist, or GitHub does not show it to you",
    "429": "Too many requests are open at once",
    "503": "GitHub or the database does not answer",
}


def describe_api(endpoints: Sequence[Endpoint[Any]]) -> Json:
    models: list[type[Reply]] = [Refusal, *(endpoint.reply for endpoint in endpoints)]
    _, schemas = models_json_schema([(model, "serialization") for model in models], ref_template=_SCHEMAS + "{model}")
    return {
        "openapi": "3.1.0",
        "info": {"title": "ci-compare", "version": metadata.version("ci-compare")},
        "security": [{"github_token": []}],
        "paths": {endpoint.path: {"get": _operation(endpoint)} for endpoint in endpoints},
        "components": {
            "schemas": schemas["$defs"],
            "securitySchemes": {"github_token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(endpoint: Endpoint[Any]) -> Json:
    parameters = []
    for name, schema in endpoint.parameters.model_json_schema()["properties"].items():
        in_path = f"{{{name}}}" in endpoint.path
        parameters.append({"name": name, "in": "path" if in_path else "query", "required": in_path, "schema": schema})
    refusals = {status: _response(meaning, Refusal) for status, meaning in _REFUSALS.items()}
    return {
        "operationId": endpoint.answer.__name__,
        "summary": endpoint.answer.__doc__,
        "parameters": parameters,
        "responses": {"200": _response("OK", endpoint.reply)} | refusals,
    }


def _response(meaning: str, model: type[Reply]) -> Json:
    return {"description": meaning, "content": {"application/json": {"schema": {"$ref": _SCHEMAS + model.__name__}}}}
