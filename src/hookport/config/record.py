"""A frozen dataclass for code that runs on every event.

Importing `dataclasses` takes half as long as a whole hook script, and `hookport dispatch` reads
the configuration each time that it is started.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Self, dataclass_transform

    @dataclass_transform()
    class _HasFields:
        """Tells a type checker that a subclass's annotations are the arguments that make it."""
else:
    _HasFields = object


class Record(_HasFields):
    """Each annotation of a subclass is a field, and a value given to it is its default."""

    def __init__(self, *values: Any, **named: Any) -> None:
        kind = type(self)
        fields = [name for base in kind.__mro__[::-1] for name in _annotations_of(base)]
        given = dict(zip(fields, values, strict=False), **named)
        if len(given) < len(values) + len(named) or given.keys() - fields:
            raise TypeError(f"{kind.__name__} takes {', '.join(fields)}")
        for name in fields:
            if name not in given and not hasattr(kind, name):
                raise TypeError(f"{kind.__name__} needs {name}")
            vars(self)[name] = given[name] if name in given else getattr(kind, name)

    def as_dict(self) -> dict[str, Any]:
        """The fields, by name."""
        return dict(vars(self))

    def replace(self, **changes: Any) -> Self:
        """A copy with some fields changed."""
        return type(self)(**vars(self) | changes)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a {type(self).__name__} cannot be changed; use `replace`")

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        # A field may hold a dict, which has no hash. Texts and tuples tell records apart.
        return hash(tuple(value for value in vars(self).values() if isinstance(value, str | tuple)))

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in vars(self).items())
        return f"{type(self).__name__}({fields})"


def _annotations_of(kind: type) -> dict[str, Any]:
    return getattr(kind, "__annotations__", {})
