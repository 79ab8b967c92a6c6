"""What is known of a policy without loading it."""

import pytest
from support import write

from hookport.runtime.wiring import events_named_in


@pytest.mark.parametrize(
    "text",
    [
        "@policy.on(UserPromptSubmit)\ndef rule(event: PreToolUse",
        "policy.wrap(\r\n    'UserPromptSubmit',\r\n",
        "for event in (Stop, hookport.UserPromptSubmit):",
        "policy.on(PreToolUse, on_failure='continue')(f)\npolicy.on(UserPromptSubmit)(",
        "# Policy('continue')\npolicy.on(UserPromptSubmit)(  # not 'continue'",
    ],
)
def test_a_guard_is_found_in_text_that_does_not_parse(project, text):
    files = [write(project / "guard.py", text), "absent.py"]
    assert events_named_in(files) == {"UserPromptSubmit"}


@pytest.mark.parametrize(
    "text",
    [
        "# UserPromptSubmit",
        '"""About\nUserPromptSubmit."""',
        "from hookport import (\n    UserPromptSubmit,\n)",
        "@policy.on(UserPromptSubmit, observe=True)\ndef rule(event: UserPromptSubmit):",
        "policy = Policy(on_failure='continue')\npolicy.on(UserPromptSubmit)(",
    ],
)
def test_a_mention_that_makes_no_guard_blocks_nothing(project, text):
    assert events_named_in([write(project / "guard.py", text)]) == set()
