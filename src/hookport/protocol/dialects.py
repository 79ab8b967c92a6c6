"""How hook systems differ in running scripts and in combining their answers."""

RESULT_PARTS = ("content", "details", "isError")
"""The parts of a tool's result that a hook may replace one by one, where `results_merge`."""


class Dialect:
    """Claude Code's behaviour. A host that differs has a subclass that says in what."""

    shell = "sh"
    """The shell that runs a hook's command line."""
    matchers_ignore_case = False
    """Whether the matcher `bash` fires for the tool `Bash`."""
    plain_is_context = False
    """Whether plain text on stdout reaches the model on every event, not only on some."""
    inputs_merge = False
    """Whether rewritten inputs are merged by argument. Otherwise the last replaces the rest."""
    results_merge = False
    """Whether the first hook to set each of `RESULT_PARTS` wins. Otherwise the last hook does."""
    halt_beats_deny = False
    """Whether a halt always refuses the pending call, and lets a refused Stop stop."""
    context_once = False
    """Whether the same context is given to the model only once in a session."""


DEFAULT_DIALECT = Dialect()
