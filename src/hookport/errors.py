"""The errors that hookport words itself."""


class HookportError(ValueError):
    """Bad input or a bad rule. Its message is hookport's own, so a model may read it."""


class LimitError(HookportError):
    """Input is past a stated limit."""


class ShellLineError(HookportError):
    """A shell line cannot be read. The fault is the line's, and not that of the rule."""


class ShellLimitError(ShellLineError, LimitError):
    """A shell line is past a stated limit."""
