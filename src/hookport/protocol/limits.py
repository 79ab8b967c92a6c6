"""The stated limits (docs/performance.md), and the errors that hookport words itself."""

MIB = 1024 * 1024

PAYLOAD_BYTES = 128 * MIB
PAYLOAD_DEPTH = 256
SHELL_LINE_CHARACTERS = 128 * 1024
SHELL_PARSE_SECONDS = 1.0
SCRIPT_OUTPUT_BYTES = 128 * MIB
SCRIPTS_AT_ONCE = 256
CONFIG_FILE_BYTES = 4 * MIB
PATCH_FILES = 1000


class HookportError(ValueError):
    """Bad input or a bad rule. Its message is hookport's own, so a model may read it."""


class LimitError(HookportError):
    """Input is past a stated limit."""
