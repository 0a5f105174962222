"""Request bodies checked against Discord's OpenAPI spec, where a copy is at hand."""

import functools
import json
import os
from pathlib import Path

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match

from .errors import Violation


@functools.cache
def spec():
    folder = os.environ.get("IMPASTO_TEST_SHARED")
    if not folder or not (path := Path(folder, "discord-openapi.json")).is_file():
        return None
    return json.loads(path.read_bytes())


@functools.cache
def _validator(method, route):
    body = spec()["paths"][route][method.lower()]["requestBody"]["content"]["application/json"]
    return Draft202012Validator(body["schema"] | {"components": spec()["components"]})


def check(method, route, payload):
    if spec() and (error := best_match(_validator(method, route).iter_errors(_with_string_ids(payload)))):
        raise Violation(f"schema breach at {error.json_path}: {error.message[:300]}")


def _with_string_ids(payload):
    """Turn ids into strings, as the spec asks. Discord takes integers too."""
    if not isinstance(payload, dict):
        return payload
    if "recipient_id" in payload:
        return payload | {"recipient_id": str(payload["recipient_id"])}
    if (payload.get("allowed_mentions") or {}).get("users"):
        users = list(map(str, payload["allowed_mentions"]["users"]))
        payload = payload | {"allowed_mentions": payload["allowed_mentions"] | {"users": users}}
    if payload.get("data"):
        return payload | {"data": _with_string_ids(payload["data"])}
    if payload.get("attachments"):
        return payload | {"attachments": [item | {"id": str(item["id"])} for item in payload["attachments"]]}
    return payload
