"""JSON bodies, and their place in the OpenAPI document.

FastAPI describes only pydantic types and ours are msgspec structs, so each route names its types
here and `describe` adds their schemas.
"""

from collections.abc import Mapping
from typing import Any

import msgspec
from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from msgspec import Struct
from starlette.responses import Response


class Problem(Struct):
    """Why a request was refused. `cause` is a code and `detail` a sentence."""

    cause: str
    detail: str


def reply(body: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(body), status, media_type="application/json")


def problem(status: int, cause: str, detail: str) -> Response:
    return reply(Problem(cause, detail), status)


def faults_of(error: RequestValidationError) -> str:
    return "; ".join(f"{fault['loc'][-1]}: {fault['msg']}" for fault in error.errors())


def documented(
    *,
    takes: type | None = None,
    gives: type,
    status: int = 200,
    media_type: str = "application/json",
    problems: Mapping[int, str],
) -> dict[str, Any]:
    """A route's arguments that describe its body and replies."""

    def content(kind: type, media_type: str = "application/json") -> dict[str, Any]:
        return {"content": {media_type: {"schema": {"$ref": _reference(kind)}}}}

    responses = {status: content(gives, media_type)}
    for code, description in problems.items():
        responses[code] = {"description": description, **content(Problem)}
    return {
        "status_code": status,
        "response_class": Response,
        "responses": responses,
        "openapi_extra": takes and {"requestBody": {"required": True, **content(takes)}},
    }


def describe(app: FastAPI, *kinds: type) -> None:
    """Add the schemas of these types, and of those they hold, to the app's OpenAPI document."""
    generate = app.openapi

    def openapi() -> dict[str, Any]:
        document = generate()
        _, schemas = msgspec.json.schema_components(kinds, ref_template=_SCHEMAS + "{name}")
        document.setdefault("components", {}).setdefault("schemas", {}).update(schemas)
        return document

    app.openapi = openapi  # type: ignore[method-assign]


_SCHEMAS = "#/components/schemas/"


def _reference(kind: type) -> str:
    return _SCHEMAS + kind.__name__
