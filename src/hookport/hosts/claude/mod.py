"""The mod: a private plugin folder that answers in place of a policy's entries, only faster.

Git ignores it, and it acts only in a session whose settings have those entries. So removing the
entries, or switching to a branch without them, switches the mod off too.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path

from hookport import __version__, install
from hookport.config.layout import layout_of
from hookport.install import earlier
from hookport.install.installer import Chosen, Installation, Plan
from hookport.install.line import PLUGIN, mod_variable, quote
from hookport.install.needs import Needs, source_of
from hookport.install.site import Site
from hookport.policy.policy import Policy
from hookport.policy.rule import Rule
from hookport.runtime.environment import BUILD_SECONDS, names_environment
from hookport.runtime.pipeline import way_out
from hookport.runtime.wiring import fail_closed_events

_FORMAT = 3
_SOURCES = [
    *sorted(Path(__file__).parent.glob("bridge/*.ts")),
    Path(install.__file__).parent / "typescript/worker.ts",
]
_VARIABLE_IN_SOURCE = "HOOKPORT_MOD_MARK"  # A mod must spell out the name of each variable it sets.
_RECORD_HEAD = """\
// Written by `hookport install`, which replaces this folder when it is run again.
import type { Installed } from './worker.ts'

export const installed: Installed = \
"""


def with_mod(needs: Needs, policy: Policy) -> Needs:
    """A policy's needs, with what a mod must know too."""
    left = {}
    for rule in policy.rules():
        if why := _why_not_in_mod(rule):
            which = f"the {rule.spec.name} rule at {rule.place}"
            cost = "so that event is answered by a new process each time, as with --via command"
            # A new process at the very end of a session is not worth a warning.
            left[rule.spec.name] = (
                "" if rule.spec.name == "SessionEnd" else f"{which}: {why}; {cost}"
            )
    return replace(needs, not_in_mod=left, closed_in_mod=fail_closed_events(policy))


def folders(site: Site) -> dict[str, Path]:
    """The folder of each of a site's mods, by the policy that it runs."""
    found = {}
    for file in sorted(_skills(site).glob("hookport-*/hooks/installed.ts")):
        record = earlier.read_record(file)
        if record.get("format") == _FORMAT and record["scope"] == site.scope:
            found[record["policy"]] = file.parent.parent
    return found


def earlier_mods(site: Site) -> Iterator[Installation]:
    """The mods that earlier versions wrote at a site."""
    return earlier.bridges_in(_skills(site), site)


def change(plan: Plan, site: Site, launcher: str, dropped: Chosen, added: Needs | None) -> None:
    """Remove the mods that `dropped` picks, and add one for entries that start `launcher`."""
    present = folders(site)
    runs = added.entries[0].runs if added else None
    for policy, folder in present.items():
        if dropped(policy) and policy != runs:
            earlier.remove_folder(plan.edits, folder)
    if added and runs:
        folder = present.get(runs) or _free_folder(plan, site, runs)
        for name, text in _files(site, folder.name, launcher, added).items():
            plan.edits.write(folder / name, text)


def _skills(site: Site) -> Path:
    return Path(layout_of(site.host).folder(site.scope, site.project), "skills")


def _free_folder(plan: Plan, site: Site, policy: str) -> Path:
    words = re.findall("[a-z0-9]+", Path(policy).stem.lower())
    stem = "-".join(words)[:40].strip("-") or "policy"
    stems = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    candidates = (_skills(site) / f"hookport-{stem}-{site.scope}-mod" for stem in stems)
    records = ((one, one / "hooks/installed.ts") for one in candidates)
    planned = plan.edits.changes()
    return next(one for one, file in records if not (file in planned or earlier.read_record(file)))


def code_files(site: Site, launcher: str, needs: Needs, variable: str) -> dict[str, str]:
    """The text of each TypeScript file, by its path in a plugin."""
    policy = needs.entries[0].runs
    record = {
        "format": _FORMAT,
        "policy": policy,
        "scope": site.scope,
        "argv": ["/bin/sh", "-c", f'exec {launcher} "$@"', "sh", site.host, "worker", policy],
        "closed": needs.closed_in_mod,
        "wayOut": way_out(site.scope, site.host),
        "leftToEntries": sorted(needs.not_in_mod),
        "entry": f"{launcher} {site.host} EVENT {quote(policy)} ",
        "hidesRelay": site.is_shared and not site.subfolder,
    }
    if site.scope == PLUGIN or names_environment(str(site.policy_at(policy)[0])):
        record["startSeconds"] = BUILD_SECONDS
    code = {f"hooks/{source.name}": source.read_text("utf-8") for source in _SOURCES}
    return {
        **{path: text.replace(_VARIABLE_IN_SOURCE, variable) for path, text in code.items()},
        "hooks/installed.ts": f"{_RECORD_HEAD}{json.dumps(record, indent=2)}\n",
    }


def _files(site: Site, name: str, launcher: str, needs: Needs) -> dict[str, str]:
    """The text of each file, by its path in the mod's folder."""
    policy = needs.entries[0].runs
    manifest = {
        "name": name,
        "version": __version__,
        "description": "Runs a hookport policy",
        "author": {"name": "hookport"},
    }
    variable = mod_variable(site.scope, "" if site.scope == "user" else site.subfolder, policy)
    return {
        **code_files(site, launcher, needs, variable),
        "hooks/hooks.json": '{ "modules": ["./register.ts"] }\n',
        ".claude-plugin/plugin.json": json.dumps(manifest, indent=2) + "\n",
        ".gitignore": "*\n",
    }


def _why_not_in_mod(rule: Rule) -> str | None:
    """Why the rule would not act in a mod as it does in a command hook."""
    spec = rule.spec
    if spec.name == "SessionEnd":
        return "the host gives a mod only 1.5 s there"
    if spec.name.startswith("Worktree"):
        return "an entry for this event takes over the host's work, so it cannot stand by"
    if spec.watched:
        return "the host watches for this event only on behalf of a command hook"
    if "action" in spec.not_in_mods:
        return "a mod can refuse an elicitation, but not answer it"
    if spec.plain in spec.not_in_mods:
        return f"a mod's answer cannot carry {spec.plain}"
    if spec.has_env_file:
        return "only a command hook is given CLAUDE_ENV_FILE"
    if spec.name == "PreToolUse" and re.search(r"\bmcp_server\b", source_of(rule)):
        return "it may read `mcp_server`, which a mod's tool call does not have"
    return None
