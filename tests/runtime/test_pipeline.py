from support import bash

from hookport import deny, fold, hosts
from hookport.codecs import Message, Request
from hookport.policy.failure import failure
from hookport.runtime.pipeline import Pipeline


def test_the_way_out_comes_only_with_a_refusal_that_a_failure_caused():
    request = Request(Message(hosts.get("claude"), "command", "", {}), [bash("ls").raw])

    def told(blocks):
        decision = fold("PreToolUse", [deny("no"), failure(blocks, "it broke")])
        return Pipeline("Switch it off.").fitted(request, decision).user_message

    assert told(blocks=True) == "hookport: it broke\nSwitch it off."
    assert told(blocks=False) == "hookport: it broke"
