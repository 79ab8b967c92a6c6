"""The installer of command entries, with the options that only some hosts use."""

import json
import sys

import pytest
from install.installing import RULES, hookport, start
from release.stored import bash_payload, payload, refusal
from support import hook, policy_file, settings, write

from hookport import hosts
from hookport.install.entries import EntryInstaller
from hookport.install.installer import Plan, same_policy
from hookport.install.site import Site
from hookport.policy.loading import load_policy


class Reviewed(EntryInstaller):
    one_entry_for_all = True


def add(installer, site, file):
    plan = Plan()
    installer.add(plan, site, site.record_policy(str(file)), load_policy(str(file)), "command")
    plan.edits.apply()


def hooks_of(installer, site):
    file = installer.hooks_file(site)
    return json.loads(file.read_text())["hooks"] if file.exists() else {}


@pytest.mark.parametrize("scope", ["local", "project"])
@pytest.mark.slow
def test_one_entry_serves_every_policy_and_never_changes(project, scope):
    installer = Reviewed(hosts.get(hosts.DEFAULT))
    site = Site(hosts.DEFAULT, scope, project, None if scope == "project" else sys.executable)
    first = policy_file(project / "first.py", "policy.on(Stop)(lambda e: None)")
    second = policy_file(project / "second é.py", RULES)
    add(installer, site, first)
    hooks = hooks_of(installer, site)
    add(installer, site, second)
    assert hooks_of(installer, site) == hooks
    assert [one.target[0] for one in installer.found(site)] == [first, second]

    def answer(event):
        handler = hooks[event["hook_event_name"]][0]["hooks"][0]
        return start(handler, project, event, PATH=f"{sys.prefix}/bin")

    assert refusal(answer(bash_payload("ls"))) == "no"
    second.write_text("1 / 0")
    assert "ZeroDivisionError" in refusal(answer(bash_payload("ls")))
    assert "decision" not in json.loads(answer(payload("UserPromptSubmit", prompt="hi")).stdout)

    for file, left in ((second, hooks), (first, {})):
        plan = Plan()
        installer.remove(plan, site, same_policy(site, str(file)))
        plan.edits.apply()
        assert hooks_of(installer, site) == left


@pytest.mark.slow
def test_with_no_policy_the_entries_run_the_users_existing_hooks(project):
    write(project / ".claude/settings.json", settings("Stop", hook("echo go on >&2; exit 2")))
    hookport("install", "--host", "gemini", "--scope", "project")
    hooks = json.loads((project / ".gemini/settings.json").read_text())["hooks"]
    (handler,) = hooks["AfterAgent"][0]["hooks"]
    assert "--event Stop" in handler["command"]
    assert "--seconds" in handler["command"]
    event = payload("AfterAgent", prompt="hi", prompt_response="done", stop_hook_active=False)
    run = start(handler, project, event, PATH=f"{sys.prefix}/bin:/usr/bin:/bin")
    assert "go on" in json.loads(run.stdout)["reason"]


def test_a_changed_entry_keeps_its_position(project):
    installer = EntryInstaller(hosts.get(hosts.DEFAULT))
    site = Site(hosts.DEFAULT, "local", project, sys.executable)
    add(installer, site, policy_file(project / "guard.py", "policy.on(Stop)(lambda e: None)"))
    (theirs,) = settings("Stop", hook("true"))["hooks"]["Stop"]
    groups = [*hooks_of(installer, site)["Stop"], theirs]
    write(installer.hooks_file(site), {"hooks": {"Stop": groups}})
    add(installer, site, policy_file(project / "guard.py", "policy.on(Stop, timeout=7)(print)"))
    ours, last = hooks_of(installer, site)["Stop"]
    assert ours["hooks"][0]["timeout"] == 12
    assert last == theirs
