"""The API's reference, drawn from its OpenAPI schema, with a command to try for each route."""

import json
import shlex
from typing import Any
from urllib.parse import urlencode

from fastapi import Request, Response

from grillo_tasks.chats.routes import ROUTES
from grillo_tasks.web.pages.common import page_router
from grillo_tasks.web.rendering import page

Json = dict[str, Any]

_CHAT = "local/ada"
_VALUES: Json = {"interface_path": _CHAT, "path": _CHAT, "id": 1}
"""For the parameters that a route requires."""
_SAMPLES: dict[str, Json] = {
    "POST /lines": {"sender_id": "7", "sender_name": "Ada", "text": "Which train goes to Bath?", "id": "1"},
    "GET /lines": {"after": 0},
    "DELETE /lines": {"id": "1"},
    "POST /diary": {"text": "Ada planned a trip to Bath.", "date": "2026-03-31"},
    "POST /failures": {"reason": "the model timed out"},
    "POST /messages": {"text": "Your train leaves in an hour.", "beat_type": "scheduled_reminder"},
    "GET /context": {"q": "train"},
    "GET /memories": {"q": "Bath"},
    "POST /notes": {"kind": "fact", "text": "Ada lives in Bristol."},
    "PATCH /notes/{id}": {"text": "Ada lives in Bath."},
    "PATCH /chats/{path}": {"timezone": "Europe/London"},
    "POST /compaction": {"dry_run": True},
}
"""What an example sends besides: in its body if the route takes one, and otherwise in its query."""

router = page_router()


@router.get("/docs")
def reference(request: Request) -> Response:
    schema = request.app.openapi()
    scheme = "https" if request.headers.get("x-forwarded-proto") == "https" else request.url.scheme
    site = str(request.base_url.replace(scheme=scheme)).rstrip("/")
    routes = [
        {"method": method.upper(), "path": path, "body": _body(schema, operation), **operation}
        for path, methods in schema["paths"].items()
        for method, operation in methods.items()
    ]
    routes = [route | {"example": _example(site, route)} for route in routes]
    return page(request, "docs", schema=schema, routes=routes, platforms=ROUTES)


def _body(schema: Json, operation: Json) -> Json | None:
    """The schema of the object that a route takes. Of "one or a list", the one."""
    if "requestBody" not in operation:
        return None
    body = operation["requestBody"]["content"]["application/json"]["schema"]
    body = (body.get("oneOf") or body.get("anyOf") or [body])[0]
    found: Json = schema["components"]["schemas"][body["$ref"].rpartition("/")[2]]
    return found


def _example(site: str, route: Json) -> str:
    method, path, body = route["method"], route["path"], route["body"]
    sample = _SAMPLES.get(f"{method} {path.removeprefix('/api/grillo')}", {})
    required = [one["name"] for one in route.get("parameters", []) if one["required"] and one["in"] == "query"]
    query = urlencode({name: _VALUES.get(name, name) for name in required} | ({} if body else sample), safe="/")
    words = ["curl", *([] if method == "GET" else ["-X", method]), '-H "Authorization: Bearer $GRILLO_API_TOKEN"']
    lines = [" ".join(words), shlex.quote(site + path.format_map(_VALUES) + (query and f"?{query}"))]
    if body:
        chat = {"interface_path": _CHAT} if "interface_path" in body["properties"] else {}
        lines.append(f"-d {shlex.quote(json.dumps(chat | sample))}")
    return " \\\n  ".join(lines)
