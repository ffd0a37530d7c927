"""What the OpenAPI description holds beyond the routes: the sign-in scheme, error statuses and examples."""

import json
import shlex
from typing import Any, NamedTuple

EXAMPLE_ID = "CN202610000001.X"

ERRORS = {
    400: "A bad or unknown field, a symbol or mark that the rules forbid, or an unknown `Host`.",
    401: "The name or the password is missing or wrong.",
    403: "A write from another site.",
    404: "An unknown or withdrawn id.",
    409: "Another examiner has changed it since `seen`.",
    413: "A body of more than 1 MiB.",
    429: "Too many wrong passwords. Try again after `Retry-After` seconds.",
    503: "The index is unavailable. Try again after `Retry-After` seconds.",
}
_SIGN_IN = (
    "Where the desk has a password, sign in by HTTP Basic with your own name and that password. "
    "Marks and symbols are signed with the name."
)


class Example(NamedTuple):
    query: str = ""
    body: dict[str, Any] | None = None


# An operation that is not listed needs nothing but its path.
_SEARCH = {"q": "drip emitter", "ipc": "A01G", "size": 5}
_EXAMPLES = {
    ("get", "/api/search"): Example("q=drip+emitter&ipc=A01G&ipc=B05B&until=2020"),
    ("post", "/api/search"): Example(body=_SEARCH),
    ("post", "/api/saved-searches"): Example(body={"name": "emitters", "search": _SEARCH}),
    ("get", "/api/charts/{id}"): Example("claim=1"),
    ("post", "/api/marks/{id}"): Example(body={"id": "US6078916A", "mark": "X", "claims": [1]}),
    ("post", "/api/cells/{id}"): Example(
        body={"id": "US6078916A", "claim": 1, "feature": "a labyrinth channel", "disclosed": True}
    ),
    ("put", "/api/symbols/{id}"): Example(body={"symbols": ["A01G25/02", "B05B1/20"]}),
    ("get", "/api/effects"): Example("q=hair+dryer"),
    ("get", "/api/matrix"): Example("ipc=A45D20/00&level=subgroup"),
    ("post", "/api/landscape"): Example(body={"q": "hair dryer", "since": "2010", "level": "subgroup"}),
}


def complete(spec: dict[str, Any]) -> dict[str, Any]:
    """Add them to FastAPI's description, in place."""
    spec["components"]["securitySchemes"] = {
        "password": {"type": "http", "scheme": "basic", "description": _SIGN_IN}
    }
    spec["security"] = [{"password": []}, {}]
    for path, operations in spec["paths"].items():
        for method, operation in operations.items():
            problem = operation["responses"].pop("4XX")
            operation["responses"] |= {
                str(status): problem | {"description": ERRORS[status]}
                for status in _statuses(spec, method, path, operation)
            }
            example = _EXAMPLES.get((method, path), Example())
            operation["x-codeSamples"] = [{"lang": "Shell", "source": _curl(method, path, example)}]
            if example.body:
                operation["requestBody"]["content"]["application/json"]["example"] = example.body
    return spec


def _statuses(spec: dict[str, Any], method: str, path: str, operation: dict[str, Any]) -> list[int]:
    body = operation.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema", {})
    model = spec["components"]["schemas"].get(body.get("$ref", "").rpartition("/")[2], {})
    applies = {403: method != "get", 404: "{" in path, 409: "seen" in model.get("properties", ()), 413: body}
    return [status for status in ERRORS if applies.get(status, True)]


def _curl(method: str, path: str, example: Example) -> str:
    url = f"http://localhost:8750{path.format(id=EXAMPLE_ID, number=1)}?{example.query}".removesuffix("?")
    command = ["curl", *(["-X", method.upper()] if method != "get" else []), url]
    if example.body:
        command += ["-H", "Content-Type: application/json", "-d", json.dumps(example.body)]
    return shlex.join(command)
