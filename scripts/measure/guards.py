"""One guard, written each way: refuse a Bash command that holds `--force`."""

REASON = "no force"
_POLICY = f"""from hookport import Policy, PreToolUse, deny

policy = Policy()


@policy.on(PreToolUse, %s)
def guard(event):
    return deny("{REASON}") if %s else None
"""
_IN_TEXT = '"--force" in event.args.command'
POLICIES = {
    "plain": _POLICY % ('matcher="Bash"', _IN_TEXT),
    "when": _POLICY % ('when="Bash(git push*)"', _IN_TEXT),
    "shell_commands": _POLICY
    % ('matcher="Bash"', 'any("--force" in argv for argv in event.shell_commands())'),
    "path": _POLICY % ('when="Write(src/**/*.py)"', "True"),
    "hard_path": _POLICY % ('when="Write(**/[a-c]*/**/?.p[xy])"', "True"),
    "stock": """from hookport import Policy, guards

policy = Policy(log=True)
policy.include(guards.no_force_push())
policy.include(guards.protect_paths(".env*", "~/.ssh/**"))
policy.include(guards.no_delete_outside_project())
policy.include(guards.protect_hooks())
""",
}
BARE = f"""import json, sys

event = json.load(sys.stdin)
if event["tool_name"] == "Bash" and "--force" in event["tool_input"]["command"]:
    own = {{"hookEventName": "PreToolUse", "permissionDecision": "deny"}}
    print(json.dumps({{"hookSpecificOutput": own | {{"permissionDecisionReason": "{REASON}"}}}}))
"""
CCHOOKS = f"""from cchooks import create_context

context = create_context()
if context.tool_name == "Bash" and "--force" in context.tool_input["command"]:
    context.output.deny("{REASON}")
"""
JQ = f"""case $(jq -r 'select(.tool_name == "Bash") | .tool_input.command') in
  *--force*) echo "{REASON}" >&2; exit 2 ;;
esac
"""
# Like any mod that leaves the user's own hooks on, it calls `next`.
TYPESCRIPT = f"""export const register = on => {{
  on('classic.PreToolUse', async ($, e, next) => {{
    const theirs = await next(e)
    return e.tool === 'Bash' && e.command.includes('--force') ? {{ deny: '{REASON}' }} : theirs
  }})
}}
"""
# The same, as people write it: with a few imports that the check hardly needs.
PYTHON = "import datetime, logging, pathlib, re, subprocess\n" + BARE
UV = "# /// script\n# dependencies = []\n# ///\n" + PYTHON
NODE = f"""const event = JSON.parse(require('fs').readFileSync(0, 'utf8'))
if (event.tool_name === 'Bash' && event.tool_input.command.includes('--force')) {{
  const own = {{ hookEventName: 'PreToolUse', permissionDecision: 'deny' }}
  own.permissionDecisionReason = '{REASON}'
  console.log(JSON.stringify({{ hookSpecificOutput: own }}))
}}
"""
