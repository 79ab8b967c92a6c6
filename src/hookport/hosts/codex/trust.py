"""Read what the user has trusted in Codex. Nothing here, or elsewhere, writes that for them."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from hookport.session.project import git_root, main_checkout


def trusts_folder(config: dict[str, Any], project: Path) -> bool:
    """Whether the user's `config.toml` trusts a project, or else its repository."""
    root = git_root(str(project))
    folders = [project, Path(root), Path(main_checkout(root))] if root else [project]
    for folder in folders:
        if level := _table(config, "projects", str(folder)).get("trust_level"):
            return bool(level == "trusted")
    return False


class Position(NamedTuple):
    """Where a handler stands in a hooks file. Codex keeps a review under this."""

    event: str
    group: int
    handler: int


def handlers(document: dict[str, Any]) -> Iterator[tuple[Position, dict[str, Any], dict[str, Any]]]:
    """Each handler of a hooks file, after its position and its group."""
    for event, groups in _table(document, "hooks").items():
        for group_index, group in _objects(groups):
            for index, handler in _objects(group.get("hooks")):
                yield Position(event, group_index, index), group, handler


def reviews(
    config: dict[str, Any], file: Path, document: dict[str, Any]
) -> Iterator[tuple[str, dict[str, Any], str]]:
    """Each handler in a hooks file, with its event and "trusted", "untrusted" or "disabled"."""
    for position, group, handler in handlers(document):
        snake_case = re.sub("(?<!^)(?=[A-Z])", "_", position.event).lower()
        key = f"{file}:{snake_case}:{position.group}:{position.handler}"
        review = _table(config, "hooks", "state", key)
        if review.get("enabled") is False:
            yield position.event, handler, "disabled"
        elif review.get("trusted_hash") == _hash(snake_case, group, handler):
            yield position.event, handler, "trusted"
        else:
            yield position.event, handler, "untrusted"


def _hash(event: str, group: dict[str, Any], handler: dict[str, Any]) -> str:
    """What Codex stores when a handler is accepted, so that any change needs a new review."""
    covered = ("async", "command", "onFailure", "statusMessage", "timeout", "type")
    fields = {"async": False, "timeout": 600} | {k: handler[k] for k in covered if k in handler}
    identity = {"event_name": event, "hooks": [fields]}
    if "matcher" in group:
        identity["matcher"] = group["matcher"]
    text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return "sha256:" + hashlib.sha256(text.encode(errors="replace")).hexdigest()


def _table(value: Any, *keys: str) -> dict[str, Any]:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def _objects(items: object) -> list[tuple[int, dict[str, Any]]]:
    numbered = enumerate(items if isinstance(items, list) else [])
    return [(index, item) for index, item in numbered if isinstance(item, dict)]
