"""Read a JSON configuration file, or say exactly what is wrong with it."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from hookport.codecs.payload import check_depth
from hookport.errors import HookportError, LimitError
from hookport.limits import CONFIG_FILE_BYTES, MIB, PAYLOAD_DEPTH
from hookport.policy.watching import WatchedFile

ModelT = TypeVar("ModelT", bound=BaseModel)


@dataclass(frozen=True)
class Problem:
    """Something wrong, where it is, and how to put it right."""

    file: str
    path: str  # a JSON path, or a line
    what: str
    fix: str

    @classmethod
    def at(cls, place: str, what: str, fix: str) -> Problem:
        file, dollar, path = place.rpartition(": $")
        return cls(file, f"${path}", what, fix) if dollar else cls(place, "", what, fix)

    @property
    def place(self) -> str:
        return f"{self.file}: {self.path}" if self.path else self.file

    def __str__(self) -> str:
        return f"{self.place}: {self.what}; {self.fix}"


class Overlooked(Problem):
    """A mistake that Claude Code reads past. Most others cost it the whole file."""


class ConfigError(HookportError):
    def __init__(self, problem: Problem, over_limit: bool = False) -> None:
        super().__init__(str(problem))
        self.problem = problem
        self.over_limit = over_limit


def parse(file: str, content: bytes | OSError) -> dict[str, Any]:
    if isinstance(content, OSError):
        raise ConfigError(Problem(file, "", f"cannot be read ({content.strerror})", "check it"))
    if len(content) > CONFIG_FILE_BYTES:
        too_large = f"the file is over the limit of {CONFIG_FILE_BYTES // MIB} MiB"
        raise ConfigError(Problem(file, "", too_large, "make it smaller"), over_limit=True)
    try:
        if isinstance(document := json.loads(content), dict):
            check_depth(document)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        fix = "correct it (comments and trailing commas are not JSON)"
        raise ConfigError(Problem(file, place, f"not valid JSON: {error.msg}", fix)) from None
    except UnicodeDecodeError as error:
        place = "line " + str(content.count(b"\n", 0, error.start) + 1)
        raise ConfigError(Problem(file, place, "not UTF-8", "save it as UTF-8")) from None
    except (RecursionError, ValueError) as error:
        too_deep = isinstance(error, RecursionError | LimitError)
        cause = f"it is nested more than {PAYLOAD_DEPTH} levels deep" if too_deep else error
        problem = Problem(file, "", f"not usable JSON: {cause}", "simplify it")
        raise ConfigError(problem, over_limit=True) from None
    if not isinstance(document, dict):
        raise ConfigError(Problem(file, "$", "not a JSON object", "write {...}"))
    return document


def read(file: Path) -> dict[str, Any]:
    """The document, or an empty one if there is no file."""
    content = WatchedFile(str(file)).content
    return {} if content is None else parse(str(file), content)


def validate(model: type[ModelT], value: object, file: str, path: str) -> ModelT:
    try:
        return model.model_validate(value)
    except ValidationError as error:
        first = error.errors()[0]
        # Past a key and an index or name, `loc` lists the members of a union.
        steps = "".join(f"[{s}]" if isinstance(s, int) else f".{s}" for s in first["loc"][:2])
        if first["type"] == "missing":
            example = ': "command"' if steps == ".type" else ""
            problem = Problem(file, path + steps, "is missing", f'add "{steps[1:]}"{example}')
        else:
            wanted = "an object" if first["type"] == "model_type" else first["msg"]
            given = json.dumps(first["input"], ensure_ascii=False)[:60]
            fix = f"make it {wanted.removeprefix('Input should be ')}"
            problem = Problem(file, path + steps, f"{given} is not valid here", fix)
        raise ConfigError(problem) from None
