"""Compile a policy's source without the start-up cost of `compile`.

The first call of `compile` in a process builds all the classes of the `ast` module, which is a
tenth of a command hook's time. `exec` compiles without them. This file must have no
`from __future__` import, since `exec` would pass that on to the policy.
"""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, FrameType


def compiled(source: bytes, path: str) -> "CodeType":
    """The same code as `compile(source, path, "exec", dont_inherit=True)` gives."""
    started: list[CodeType] = []

    def stop_at_the_start(frame: "FrameType", event: str, _: object) -> None:
        if event == "call" and frame.f_code.co_name == "<module>" and frame.f_globals is names:
            started.append(frame.f_code)
            raise RuntimeError

    names: dict[str, object] = {}
    if sys.getprofile() is None:
        sys.setprofile(stop_at_the_start)
        try:
            exec(source, names)
        except Exception:
            pass  # A syntax error is raised again below, with the file's name.
        finally:
            sys.setprofile(None)
    if not started:
        return compile(source, path, "exec", dont_inherit=True)
    return _from_file(started[0], path)


def _from_file(code: "CodeType", path: str) -> "CodeType":
    """The code, and that of each function in it, with `path` as the name of its file."""
    inner = [_from_file(c, path) if isinstance(c, type(code)) else c for c in code.co_consts]
    return code.replace(co_filename=path, co_consts=tuple(inner))
