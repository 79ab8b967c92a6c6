"""Guards for files that the agent must leave alone, such as secrets."""

from __future__ import annotations

import os
from functools import cache
from itertools import islice

import hookport
from hookport import Decision, HookportError, Policy, PreToolUse, ask, deny
from hookport.guards.unreadable import ask_if_unreadable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hookport import PathPatterns, TouchedPath

_ENV_FILES = (
    *(".env", ".env.*", ".env-*", ".env_*", "*.env", ".dev.vars", "!go.env"),
    *("!.env.example*", "!.env.sample*", "!.env.template*", "!.env.dist", "!.env.schema"),
    *("!.env*.example", "!.env*.sample", "!.env*.template", "!*example.env", "!*sample.env"),
    *("!**/.env/bin", "!**/.env/lib*", "!**/.env/pyvenv.cfg"),  # It may be a virtual environment.
)
_SSH_KEYS = (
    *("~/.ssh/**", "id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", "!id_*.pub"),
    *("!~/.ssh/**/*.pub", "!~/.ssh/config", "!~/.ssh/known_hosts*", "!~/.ssh/allowed_signers"),
)
_KEY_ENDINGS = (".key", ".p12", ".pem", ".pfx", ".ppk")
_OTHER_KEYS = (
    *(f"*{ending}" for ending in _KEY_ENDINGS),
    # Certificates and public keys have the same endings, and keys for tests are no secret.
    *("!*cert.pem", "!*chain.pem", "!*bundle.pem", "!ca.pem", "!*crt.pem", "!*public.pem"),
    *("!*pub.pem", "!*public.key", "!**/testdata/**/*.pem", "!**/testdata/**/*.key"),
    *("!**/fixtures/**/*.pem", "!**/fixtures/**/*.key", "!test*/**/*.pem", "!test*/**/*.key"),
)
_CREDENTIALS = (
    *(".git-credentials", ".netrc", ".pgpass", ".pypirc", ".vault-token", "~/.npmrc"),
    *(".credentials.json", "credentials.json", "application_default_credentials.json"),
    *("**/.aws/credentials", "~/.aws/sso/cache", "~/.azure/msal_token_cache.*"),
    *("~/.cargo/credentials*", "~/.codex/auth.json", "~/.config/gcloud/credentials.db"),
    *("~/.config/gh/hosts.yml", "~/.docker/config.json", "~/.gem/credentials", "~/.kube/config"),
    *("~/.gnupg/private-keys-v1.d", "~/.terraform.d/credentials.tfrc.json"),
    "//proc/**/environ",  # A running program's variables are where an env file ends up.
)
_SECRETS = (*_ENV_FILES, *_SSH_KEYS, *_OTHER_KEYS, *_CREDENTIALS)
_MOST_NAMED = 5


def protect_paths(*patterns: str | os.PathLike[str]) -> Policy:
    """Deny reading, writing or deleting the paths that match, by any tool.

    It asks where the text leaves that unknown, and before a recursive command that would reach a
    protected path. It cannot see what a program opens without being given its name, nor what MCP
    tools do.

    Args:
        patterns: Such as `"secrets/**"`, `"!secrets/README.md"` or `"~/notes"`. See `PathPatterns`.
    """
    if not patterns:
        raise HookportError("protect_paths needs at least one pattern")
    protected = hookport.PathPatterns(*patterns)
    policy = Policy()

    @policy.on(PreToolUse)
    def protect_paths(event: PreToolUse) -> Decision | None:
        return _judge(event, event.paths(), protected, "Leave it alone, or ask the user.")

    return policy


def protect_secrets(*patterns: str | os.PathLike[str]) -> Policy:
    """Keep env files, private keys and the usual credential files from being shown or changed.

    It answers as `protect_paths` does, but lets a program use a secret that it does not show, as
    `ssh -i KEY` and `docker compose --env-file .env up` do. `.envrc`, `.env.example` and public
    keys are not secret.

    Args:
        patterns: More secrets, or exceptions such as `"!.env.test"`. See `PathPatterns`.
    """
    if patterns:
        hookport.PathPatterns(*patterns)  # An invalid one is raised now, on the line that has it.
    # A call that exposes no path does not pay for building the patterns.
    all_secrets = cache(lambda: hookport.PathPatterns(*_SECRETS, *patterns))
    advice = (
        "A program may use it unseen, as with `source`, `--env-file` or `ssh -i`. "
        "For more, ask the user."
    )
    policy = Policy()

    @policy.on(PreToolUse)
    def protect_secrets(event: PreToolUse) -> Decision | None:
        exposed = [each for each in event.paths() if each.exposed and not _is_a_new_key(each)]
        if not exposed:
            return None
        secrets = all_secrets()
        at_risk = [
            each
            for each in exposed
            if not _has_a_harmless_name(each, secrets, event.project)
            if not _is_a_folder_of_work(each) or secrets.matching([each], event.project)
        ]
        return _judge(event, at_risk, secrets, advice)

    return policy


def _is_a_new_key(touched: TouchedPath) -> bool:
    """Whether it is a key that is being made, as for a test server, and replaces nothing."""
    key = touched.example or touched
    is_written = key.access == "write" and key.path.endswith(_KEY_ENDINGS)
    return is_written and not key.unknown and not os.path.lexists(key.path)


def _is_a_folder_of_work(touched: TouchedPath) -> bool:
    """Whether it is a folder that is unpacked into or patched, which shows none of its files."""
    if touched.access != "write" or not touched.recursive or touched.names:
        return False
    if not os.path.isdir(touched.path):
        return False
    is_a_checkout = os.path.exists(os.path.join(touched.path, ".git"))
    home = os.path.join(os.path.realpath(os.path.expanduser("~")), "")
    if home.startswith(os.path.join(touched.path, "")):
        return False
    # Credentials are kept in the hidden folders of home, but so are some agents' worktrees.
    return is_a_checkout or not touched.path.startswith(f"{home}.")


def _has_a_harmless_name(touched: TouchedPath, secrets: PathPatterns, project: str) -> bool:
    """Whether it is a file such as `$OUT/run.log`, which is no secret in whatever folder."""
    name = os.path.basename(touched.shape or "")
    if touched.access != "write" or touched.recursive or "." not in name or name.endswith("*"):
        return False
    as_a_read = hookport.TouchedPath(touched.path, "read", unknown=True)
    as_a_read.shape = touched.shape
    return not secrets.maybe_matching([as_a_read], project)


def _judge(
    event: PreToolUse, paths: list[TouchedPath], protected: PathPatterns, advice: str
) -> Decision | None:
    if not paths or not (doubtful := protected.maybe_matching(paths, event.project)):
        return None
    if named := protected.matching(doubtful, event.project):
        return deny(
            f"{_shown(named[0])} is protected, so you may not {named[0].access} it. {advice}"
        )
    if (unreadable := ask_if_unreadable(event.shell_commands())) is not None:
        return unreadable
    touched = doubtful[0]
    if not touched.path:
        return ask(
            f"this call does not name all that it may {touched.access}, so it may reach a "
            "protected file. Leave out any argument that the tool does not declare."
        )
    if touched.unknown:
        return ask(
            f"the line does not tell which file `{touched.path}` is, so it may {touched.access} a "
            "protected one. Write the path out."
        )
    if files := list(islice(protected.matches_below(touched, event.project), _MOST_NAMED)):
        return ask(
            f"this would also {touched.access} what is protected: {', '.join(files)}. "
            + _way_around(event, touched, files)
        )
    return ask(
        f"this may {touched.access} a protected path through {_shown(touched)}. "
        "Name the files, or a smaller folder."
    )


def _way_around(event: PreToolUse, touched: TouchedPath, files: list[str]) -> str:
    """How to do the same without reaching these files."""
    names = list(dict.fromkeys(map(os.path.basename, files)))
    if event.tool_name == "Grep":
        globs = " ".join(f"!{name}" for name in names)
        return f"Give Grep a smaller `path`, or the `glob` `{globs}`."
    for command in event.shell_commands() if touched.access == "read" else ():
        if command.runs("git", "add"):
            return "Name the files to add, or put what is protected in .gitignore."
        if command.name == "rg" and not command.piped_from:
            return "Add `" + " ".join(f"-g '!{name}'" for name in names) + "`."
        if command.name == "grep" and command.has("-r", "-R", "--recursive"):
            options = " ".join(f"--exclude={name}" for name in names)
            return f"Add `{options}`, or use `rg`, which skips hidden and ignored files."
    return "Name the other files, or a folder that holds nothing protected."


def _shown(touched: TouchedPath) -> str:
    return os.path.join(touched.path, *touched.names[:1])
