"""The policy that `hookport init` writes."""

from __future__ import annotations

import json
import os
from importlib import metadata
from urllib.parse import quote, unquote, urlsplit

_BLOCK = """\
# /// script
# requires-python = ">=3.11"
# dependencies = [{requirement}]
# ///
"""
_POLICY = '''\
"""What a coding agent may do in this project. An edit takes effect on the agent's next call."""

from hookport import Policy, guards

policy = Policy()

# Ask before git throws away work of which there is no other copy.
policy.include(guards.no_lost_work())
# Deny `git push --force`, but not `--force-with-lease`.
policy.include(guards.no_force_push(allow_lease=True))
# Keep env files, private keys and credential files from the model.
policy.include(guards.protect_secrets())
# Deny deleting anything outside the project and /tmp.
policy.include(guards.no_delete_outside_project("/tmp"))
# Ask before the agent changes this file, or switches the hooks off.
policy.include(guards.protect_hooks())

# To keep the agent away from files of your own:
# policy.include(guards.protect_paths("customers/**", "*.sqlite"))

# To run your own tools, and give the model their failures:
# from hookport import checks
# policy.include(checks.after_edit("*.py", ["ruff", "format", "{path}"]))
# policy.include(checks.before_commit("ruff check ."))
# policy.include(checks.before_stop("pytest -q", when_edited="*.py"))
'''


def starter_policy(source: str | None) -> str:
    """The text of the policy. With the URL of hookport's `source`, it names that in its header."""
    if source is None:
        return _POLICY
    return _BLOCK.format(requirement=json.dumps(f"hookport @ {source}")) + _POLICY


def own_source() -> str | None:
    """The URL from which this very hookport can be installed again, without any credentials.

    Installers keep it in `direct_url.json`. There is none after an install by name, and an
    editable checkout or a file that has since been deleted is no source.
    """
    try:
        origin = json.loads(metadata.distribution("hookport").read_text("direct_url.json") or "")
        url = urlsplit(origin["url"])
    except (metadata.PackageNotFoundError, ValueError, KeyError):
        return None
    is_gone = url.scheme == "file" and not os.path.exists(unquote(url.path))
    if is_gone or origin.get("dir_info", {}).get("editable"):
        return None
    # A token can stand before the host or in the query. Over SSH, a user's name is no secret.
    user = f"{url.username}@" if url.username and url.scheme == "ssh" else ""
    source = f"{url.scheme}://{user}{url.netloc.rpartition('@')[2]}{url.path}"
    if repository := origin.get("vcs_info"):
        source = f"{repository['vcs']}+{source}@{repository['commit_id']}"
    if folder := origin.get("subdirectory"):
        source += f"#subdirectory={folder}"
    return quote(source, safe="%/:@+#=~[]")
