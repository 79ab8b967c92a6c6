"""A late answer waits for an event that gets it to the model."""

import pytest
from support import event

from hookport import Decision, LateAnswer, context, deny, halt, hosts
from hookport.runtime.mailbox import Mailbox


def holding(rewake=False):
    mailbox = Mailbox(hosts.get("claude"), "sdk")
    mailbox.put(LateAnswer(event("PostToolUse", session_id="a"), context("late"), rewake))
    return mailbox


@pytest.mark.parametrize(
    ("name", "fields", "decision"),
    [
        ("PostToolBatch", {"session_id": "b"}, Decision()),
        ("PostToolBatch", {"session_id": "a", "agent_id": "helper"}, Decision()),
        ("PostToolBatch", {"session_id": "a"}, halt("enough")),
        ("UserPromptSubmit", {"session_id": "a"}, deny("no")),
        ("PreCompact", {"session_id": "a"}, Decision()),
        ("Stop", {"session_id": "a"}, Decision()),
    ],
)
def test_it_is_kept_past_an_event_that_cannot_carry_it_and_given_once(name, fields, decision):
    mailbox, prompt = holding(), event("UserPromptSubmit", session_id="a")
    assert mailbox.deliver(event(name, **fields), decision) == decision
    assert mailbox.deliver(prompt, Decision()) == context("late")
    assert mailbox.deliver(prompt, Decision()) == Decision()


def test_one_that_rewakes_is_given_on_stop():
    stop = event("Stop", session_id="a")
    assert holding(rewake=True).deliver(stop, Decision()) == context("late")
