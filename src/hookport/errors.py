"""The errors that hookport words itself."""


class HookportError(ValueError):
    """Bad input or a bad rule. Its message is hookport's own, so a model may read it."""


class LimitError(HookportError):
    """Input is past a stated limit."""
