"""The errors that hookport words itself."""


class HookportError(ValueError):
    """Bad input or a bad rule. Its message is hookport's own, so a model may read it."""


class LimitError(HookportError):
    """Input is past a stated limit."""


class ShellLineError(HookportError):
    """A shell line cannot be read. The fault is the line's, and not that of the rule."""


class ShellLimitError(ShellLineError, LimitError):
    """A shell line is past a stated limit."""


class HookFailedError(HookportError):
    """Someone else's hook gave no answer.

    Attributes:
        detail: More about the cause. It may quote anything, so only the user should see it.
    """

    def __init__(self, cause: str, detail: str = "") -> None:
        super().__init__(cause)
        self.detail = detail
