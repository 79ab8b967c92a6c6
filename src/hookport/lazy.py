"""Imports put off until first use, because a command hook pays for them on every call."""

import sys


class LazyModule:
    """Stands in for a module. Declare the real import beside it, under `TYPE_CHECKING`."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> object:
        __import__(self._name)
        value = self.__dict__[attribute] = getattr(sys.modules[self._name], attribute)
        return value
