"""Typed, read-only views of JSON objects. Nothing is checked until it is read."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Generic, Never, NoReturn, TypeVar

    T_co = TypeVar("T_co", covariant=True)

    class ReadOnly(Generic[T_co]):
        """How a view's field is annotated, so that a type checker refuses an assignment to it."""

        def __get__(self, view: object, owner: object = None) -> T_co: ...
        def __set__(self, view: object, value: Never) -> None: ...


def _refuse_change(*_: object, **__: object) -> NoReturn:
    raise TypeError("an event is read-only; build a new value, as in {**event.tool_input, ...}")


class _ReadOnlyDict(dict[str, object]):
    __setitem__ = __delitem__ = __ior__ = _refuse_change
    clear = pop = popitem = setdefault = update = _refuse_change

    def __reduce__(self) -> tuple[object, ...]:  # A copy is an ordinary dict.
        return dict, (dict(self),)


class _ReadOnlyList(list[object]):
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse_change
    append = clear = extend = insert = pop = remove = reverse = sort = _refuse_change

    def __reduce__(self) -> tuple[object, ...]:
        return list, (list(self),)


def read_only(value: Any) -> Any:
    """A JSON value that refuses changes, so one rule cannot alter what the next one sees."""
    if type(value) is dict:
        return _ReadOnlyDict(zip(value, map(read_only, value.values()), strict=True))
    if type(value) is list:
        return _ReadOnlyList(map(read_only, value))
    return value


def is_optional(annotation: object) -> bool:
    """Whether a field with this annotation may be absent from the payload."""
    return str(annotation).endswith(("| None]", "| None"))


class _Field:
    __slots__ = ("name", "optional")

    def __init__(self, name: str, optional: bool) -> None:
        self.name = name
        self.optional = optional

    def __get__(self, view: View | None, owner: type) -> object:
        if view is None:
            return self
        value = view.raw.get(self.name)
        if value is None:
            if not self.optional and self.name not in view.raw:
                raise AttributeError(f"this {owner.__name__} has no {self.name!r}")
        elif type(value) is dict or type(value) is list:
            value = view.__dict__[self.name] = read_only(value)
        return value


class View:
    """Each annotation of a subclass reads the key of that name; `X | None` may be absent."""

    raw: dict[str, Any]
    """The object itself, for codecs. Rules read the fields, or `payload`."""

    def __init_subclass__(cls) -> None:
        for name, annotation in cls.__annotations__.items():
            setattr(cls, name, _Field(name, is_optional(annotation)))

    def __init__(self, payload: dict[str, Any]) -> None:
        self.__dict__["raw"] = payload

    @property
    def payload(self) -> dict[str, Any]:
        """Every key, those that hookport does not know included."""
        whole: dict[str, Any] = read_only(self.raw)
        return whole

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and other.raw == self.raw

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.raw!r})"

    if not TYPE_CHECKING:  # A visible __setattr__ would make type checkers accept any name.
        __setattr__ = __delattr__ = _refuse_change
