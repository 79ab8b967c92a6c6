"""The mod leaves out the calls that no rule can match, and never one that a rule would refuse."""

import os
import time

from support import policy_file, write
from ways import opened

READ = "Read", {"file_path": "notes"}


def test_an_argument_does_not_pass_for_the_name_of_the_tool():
    rules = 'policy.on(PreToolUse, matcher="mcp__notes__lookup")(lambda e: deny("no lookups"))'
    lookups = [("mcp__notes__lookup", {name: "Read"}) for name in ("tool_name", "tool")]
    with opened("mod", [*[READ] * 4, *lookups], install=False) as session:
        write(session.project / "notes", "text")
        policy_file(session.project / "guard.py", rules)
        session.install()
        session.add_mcp_server()
        session.run()
        assert session.model.saw("no lookups")
        assert not session.model.saw("hunter2")


RULES = """
    import glob, os, tools

    here = os.path.dirname(__file__)
    names = ["Own1", tools.NAME, open(f"{here}/linked").read(), open(f"{here}/list").read()]
    names += [os.path.basename(path) for path in glob.glob(f"{here}/more/*")]
    if os.path.exists(f"{here}/strict"):
        names.append("read".title())
    try:
        import optional
        names.append(optional.NAME)
    except ImportError:
        pass
    policy.on(PreToolUse, matcher="|".join(names))(lambda e: deny(f"refused {e.tool_use_id}"))
"""


def test_every_kind_of_edit_applies_to_a_call_that_was_being_left_out():
    with opened("mod", install=False) as session:
        project = session.project
        files = {"notes": "text", "tools.py": 'NAME = "Own2"', "list": "Own3", "more/Own4": ""}
        for name, text in (files | {"first": "Own5", "second": "Read"}).items():
            write(project / name, text)
        os.utime(project / "first", (1e9, 1e9))
        os.utime(project / "second", (1e9, 1e9))
        (project / "linked").symlink_to("first")
        policy_file(project / "guard.py", RULES)
        session.install()

        def swap(name, word, is_on):
            """Change one word in place, keeping the size and time, as `cp -p` may."""
            file = project / name
            before = file.stat()
            old, new = (word, "Read") if is_on else ("Read", word)
            file.write_text(file.read_text().replace(old, new))
            os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))

        def link(is_on):
            (project / "linked").unlink()
            (project / "linked").symlink_to("second" if is_on else "first")

        def add(name, is_on):
            if is_on:
                write(project / name, 'NAME = "Read"')
            else:
                (project / name).unlink()

        edits = {
            "the policy": lambda is_on: swap("guard.py", "Own1", is_on),
            "a module": lambda is_on: swap("tools.py", "Own2", is_on),
            "a list": lambda is_on: swap("list", "Own3", is_on),
            "a link": link,
            "behind a link": lambda is_on: swap("first", "Own5", is_on),
            "a folder": lambda is_on: add("more/Read", is_on),
            "a flag": lambda is_on: add("strict", is_on),
            "a new module": lambda is_on: add("optional.py", is_on),
        }
        refused = []

        def turns_for(name):
            def switch_on(_):
                edits[name](True)
                time.sleep(0.1)  # The mod asks about a younger file in any case.
                return READ

            def switch_off(request):
                if "refused " in str(request["messages"][-2:]):  # A reminder may come last.
                    refused.append(name)
                edits[name](False)
                time.sleep(0.1)
                return READ

            return [READ, READ, switch_on, switch_off]

        session.model.turns = [turn for name in edits for turn in turns_for(name)]
        session.run()
        assert refused == list(edits)
