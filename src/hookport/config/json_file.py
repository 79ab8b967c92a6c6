"""Read a JSON configuration file, or say exactly what is wrong with it."""

from __future__ import annotations

import json
import os
import re
from collections import Counter
from types import GenericAlias, UnionType

from hookport.codecs.payload import check_depth
from hookport.config.problem import ConfigError, Problem
from hookport.errors import LimitError
from hookport.limits import CONFIG_FILE_BYTES, MIB, PAYLOAD_DEPTH
from hookport.watching import WatchedFile

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, ClassVar

Keys = tuple[str | int, ...]  # the way to a value from the top of a file
StrPath = str | os.PathLike[str]

_REQUIRED = object()

# A string or a comment that is left open runs to the end, so that no text is scanned twice.
_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*+"?|(//[^\r\n]*|/\*.*?\*/)|/\*.*', re.DOTALL)


class RepeatedKeys(dict[str, "Any"]):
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


def read(file: StrPath, comments: bool = False) -> dict[str, Any]:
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


class Key:
    """What a `Model` says of a key beyond its type.

    Args:
        default: Its value where it is absent. Without one, the key is required.
        spelled: Its name in a file, if that is not the attribute's name in camelCase.
        must_be: What else a value has to be, in words, and the test of that.
    """

    def __init__(
        self,
        default: object = _REQUIRED,
        spelled: str = "",
        must_be: tuple[str, Callable[[Any], bool]] | None = None,
    ) -> None:
        self.default = default
        self.spelled = spelled
        self.must_be = must_be
        self.kind: Any = object


def field(default: object = _REQUIRED, **options: Any) -> Any:
    """A `Key`, which a type checker takes for a value of the attribute's own type."""
    return Key(default, **options)


class Model:
    """An object in a file. Values are never converted, and unknown keys are allowed.

    A subclass's annotations and defaults are the one description of what is valid. A value that
    plainly has its type is taken as it is. Any other goes to pydantic, which says what is wrong
    with it, and which takes several times as long to import as a hook takes to run.

    Args:
        raw: The object. Its first mistake raises `ConfigError`.
        file: The file that it is in.
        keys: Where it stands there.
    """

    _keys: ClassVar[dict[str, Key]] = {}  # by the attribute's name

    def __init_subclass__(cls) -> None:
        cls._keys = dict(cls._keys)
        for name, annotation in cls.__annotations__.items():
            given = vars(cls).get(name, _REQUIRED)
            described = cls._keys[name] = given if isinstance(given, Key) else Key(given)
            first, *others = name.split("_")
            described.spelled = described.spelled or first + "".join(map(str.title, others))
            # Annotations are kept as text. `typing.get_type_hints` would evaluate them too.
            described.kind = eval(annotation, {"Any": object})

    def __init__(self, raw: object, file: str = "", keys: Keys = ()) -> None:
        if not isinstance(raw, dict):
            raise ConfigError(invalid_value(file, json_path(keys), raw, "an object"))
        self.raw = raw
        for name, described in self._keys.items():
            place = (*keys, described.spelled)
            if described.spelled in raw:
                _check(raw[described.spelled], described, file, place)
            elif described.default is _REQUIRED:
                fix = 'add "type": "command"' if name == "type" else f'add "{described.spelled}"'
                raise ConfigError(Problem(file, json_path(place), "is missing", fix))
            setattr(self, name, raw.get(described.spelled, described.default))

    @classmethod
    def json_keys(cls) -> list[str]:
        """The keys that it knows, as a file spells them."""
        return [described.spelled for described in cls._keys.values()]


def _check(value: object, described: Key, file: str, keys: Keys) -> None:
    if not has_type(value, described.kind):
        _validate_with_pydantic(value, described.kind, file, keys)
    if described.must_be and value is not None:
        wanted, accepts = described.must_be
        if not accepts(value):
            raise ConfigError(invalid_value(file, json_path(keys), value, wanted))


def has_type(value: Any, kind: Any) -> bool:
    """Whether a JSON value is of a type such as `list[str] | None`. `object` is any value."""
    if isinstance(kind, UnionType):
        return any(has_type(value, member) for member in kind.__args__)
    if isinstance(kind, GenericAlias):
        if not has_type(value, kind.__origin__):
            return False
        items = value.values() if isinstance(value, dict) else value
        return all(has_type(item, kind.__args__[-1]) for item in items)
    if kind is float:
        return type(value) in (int, float)
    return type(value) is int if kind is int else isinstance(value, kind)  # A bool is no number.


def _validate_with_pydantic(value: object, kind: Any, file: str, keys: Keys) -> None:
    from pydantic import TypeAdapter, ValidationError

    try:
        TypeAdapter(kind).validate_python(value, strict=True)
    except ValidationError as error:
        first = error.errors()[0]
        # A mistake in an item is reported there. The rest of `loc` names members of a union.
        item = first["loc"][:1] if isinstance(kind, GenericAlias) or _is_index(first["loc"]) else ()
        wanted = first["msg"].removeprefix("Input should be ")
        problem = invalid_value(file, json_path((*keys, *item)), first["input"], wanted)
        raise ConfigError(problem) from None


def _is_index(location: Keys) -> bool:
    return bool(location) and isinstance(location[0], int)


def invalid_value(file: str, path: str, value: object, wanted: str) -> Problem:
    """The problem that `value` is not what is `wanted`, such as "a list"."""
    given = json.dumps(value, ensure_ascii=False)[:60]
    return Problem(file, path, f"{given} is not valid here", f"make it {wanted}")


def json_path(keys: Keys) -> str:
    """Keys and indexes, written as in `$.hooks.Stop[0]`."""
    return "$" + "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys)
