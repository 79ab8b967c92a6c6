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
