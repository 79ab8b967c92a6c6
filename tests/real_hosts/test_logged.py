"""The log, what a rule prints, observed rules and session state, alike by each way in."""

import json

from support import policy_file
from ways import bash, each_way, opened

RULES = """
    import asyncio
    policy.log = True

    @policy.on(PreToolUse, matcher="Bash")
    async def two_calls_only(event):
        with event.session_state() as state:
            calls = state.get("calls", 0) + 1
            await asyncio.sleep(0.05)
            state["calls"] = calls
        print("call", calls)
        return deny("that is enough") if calls > 2 else None

    @policy.on(PreToolUse, matcher="Bash", observe=True)
    def trial(event):
        return deny("would refuse")
"""


@each_way("command", "mod", "sdk", "opencode")
def test_a_rule_with_memory_is_logged_with_what_it_printed(way):
    turns = [[bash("touch first"), bash("touch second")], bash("touch third")]
    with opened(way, turns, install=False) as session:
        policy_file(session.project / "guard.py", RULES)
        session.install()
        session.run()
        made = [name for name in ("first", "second", "third") if session.has(name)]
        records = json.loads(session.host.hookport("log", "--json").stdout)["decisions"]

    assert made == ["first", "second"]
    assert {record["via"] for record in records} == {"mod" if way == "opencode" else way}
    assert [record["verdict"] for record in records] == [None, None, "deny"]
    printed = sorted(record["rules"][0]["printed"] for record in records)
    assert printed == ["call 1\n", "call 2\n", "call 3\n"]
    assert [record["rules"][1]["verdict"] for record in records] == ["deny"] * 3
