"""Read a JSON configuration file, or say exactly what is wrong with it."""

from __future__ import annotations

import json
import re
from collections import Counter
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from hookport.codecs.payload import check_depth
from hookport.config.problem import ConfigError, Problem
from hookport.errors import LimitError
from hookport.limits import CONFIG_FILE_BYTES, MIB, PAYLOAD_DEPTH
from hookport.policy.watching import WatchedFile

ModelT = TypeVar("ModelT", bound=BaseModel)

# A string or a comment that is left open runs to the end, so that no text is scanned twice.
_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*+"?|(//[^\r\n]*|/\*.*?\*/)|/\*.*', re.DOTALL)


class RepeatedKeys(dict[str, Any]):
    """An object that has some key twice. Like every host, it holds only the last value."""

    repeated: list[str]


def parse(file: str, content: bytes | OSError, comments: bool = False) -> dict[str, Any]:
    """The JSON object in a file's content. Raises ConfigError for anything else."""
    if isinstance(content, OSError):
        raise ConfigError(Problem(file, "", f"cannot be read ({content.strerror})", "check it"))
    if len(content) > CONFIG_FILE_BYTES:
        too_large = f"the file is over the limit of {CONFIG_FILE_BYTES // MIB} MiB"
        raise ConfigError(Problem(file, "", too_large, "make it smaller"), over_limit=True)
    try:
        text = content.decode(json.detect_encoding(content))
        document = json.loads(blank_comments(text) if comments else text, object_pairs_hook=_object)
        if isinstance(document, dict):
            check_depth(document)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        not_json = "trailing commas" if comments else "comments and trailing commas"
        fix = f"correct it ({not_json} are not JSON)"
        raise ConfigError(Problem(file, place, f"not valid JSON: {error.msg}", fix)) from None
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        # A host reads such a file with its accents garbled, so it may hold guards that work there.
        problem = Problem(file, f"line {line}", "not UTF-8", "save it as UTF-8")
        raise ConfigError(problem, over_limit=True) from None
    except (RecursionError, ValueError) as error:
        too_deep = isinstance(error, RecursionError | LimitError)
        cause = f"it is nested more than {PAYLOAD_DEPTH} levels deep" if too_deep else error
        problem = Problem(file, "", f"not usable JSON: {cause}", "simplify it")
        raise ConfigError(problem, over_limit=True) from None
    if not isinstance(document, dict):
        raise ConfigError(Problem(file, "$", "not a JSON object", "write {...}"))
    return document


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    plain = dict(pairs)
    if len(plain) == len(pairs):
        return plain
    marked = RepeatedKeys(plain)
    marked.repeated = [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]
    return marked


def read(file: Path, comments: bool = False) -> dict[str, Any]:
    """The document, or an empty one if there is no file."""
    content = WatchedFile(str(file)).content
    return {} if content is None else parse(str(file), content, comments)


def blank_comments(text: str) -> str:
    """The text with spaces for its comments, so that all else keeps its line and column."""

    def blank(found: re.Match[str]) -> str:
        return re.sub(r"[^\r\n]", " ", found[1]) if found[1] else found[0]

    return _STRING_OR_COMMENT.sub(blank, text)


def comments_in(text: str) -> list[str]:
    """Each comment in a piece of JSON."""
    return [comment for comment in _STRING_OR_COMMENT.findall(text) if comment]


def validate(model: type[ModelT], value: object, file: str, path: str) -> ModelT:
    """`value`, which stands at `path` in `file`, as a model. Raises for its first mistake."""
    try:
        return model.model_validate(value)
    except ValidationError as error:
        first = error.errors()[0]
    # Past a key and an index or name, `loc` lists the members of a union.
    steps = tuple(first["loc"][:2])
    path += json_path(steps).removeprefix("$")
    if first["type"] == "missing":
        example = ': "command"' if steps == ("type",) else ""
        raise ConfigError(Problem(file, path, "is missing", f'add "{steps[-1]}"{example}'))
    wanted = "an object" if first["type"] == "model_type" else first["msg"]
    wanted = wanted.removeprefix("Input should be ").removeprefix("Value error, ")
    raise ConfigError(invalid_value(file, path, first["input"], wanted))


def invalid_value(file: str, path: str, value: object, wanted: str) -> Problem:
    """The problem that `value` is not what is `wanted`, such as "a list"."""
    given = json.dumps(value, ensure_ascii=False)[:60]
    return Problem(file, path, f"{given} is not valid here", f"make it {wanted}")


def json_path(keys: tuple[str | int, ...]) -> str:
    """Keys and indexes, written as in `$.hooks.Stop[0]`."""
    return "$" + "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys)
