#!/bin/sh
# Hands an agent's event to hookport. Written by `hookport install`. Usage: AGENT EVENT POLICY [--fail-closed] [OPTION...]
agent=$1 event=$2 mode=${4-} here=${0%/*} scope=project python= project= script= built=
[ -f "${0%.sh}.conf" ] && . "${0%.sh}.conf"
# Copilot CLI reads Claude Code's entries too, and has its own.
[ "$agent" = claude ] && [ "${COPILOT_PROJECT_DIR-}" ] && [ -z "${CLAUDECODE-}${CLAUDE_PID-}" ] && exit 0

fail() { # Refuses the action in a form that every agent obeys, or else only tells the user.
  echo "$1" >&2
  case $agent in copilot) key='"type":"progress","message"' ;; *) key='"systemMessage"' ;; esac
  [ "$mode" = --fail-closed ] || { echo "{$key:\"$1\"}"; exit 0; }
  echo "{\"decision\":\"block\",\"reason\":\"$1\",\"permissionDecision\":\"deny\",\"permissionDecisionReason\":\"$1\"}"
  case $agent:$event in copilot:UserPromptSubmit) exit 0 ;; *) exit 2 ;; esac
}

program=${python:-.venv/bin/hookport}
is_in() { [ -x "$1/$program" ] && program=$1/$program; }
is_in_repository() { # A package or a worktree may use the environment of the main checkout.
  [ ! -d "$here/.git" ] && main=$(cd "$here" && git=$(git rev-parse --git-common-dir) && cd "$git/.." && pwd) &&
    { is_in "$(git -C "$here" rev-parse --show-toplevel)" || is_in "$main/$(git -C "$here" rev-parse --show-prefix)" || is_in "$main"; }
} 2>/dev/null
case $agent:$event in *:needs) ;; codex:* | gemini:* | copilot:*) export HOOKPORT_BUILD_SECONDS=15 ;; esac # These go ahead after a timeout.
[ "$script" ] && built=$(. "${0%.sh}-uv.sh") # The policy's own environment, or why there is none.
if [ -x "$built" ]; then program=$built
elif [ "$scope" != project ]; then
  [ -x "$python" ] || fail "${built:-hookport: its interpreter is gone. Run 'hookport install --scope $scope'.}${CLAUDE_PLUGIN_ROOT:+ Or switch the plugin off in /plugin.}"
elif ! is_in "$here" && ! is_in_repository && ! program=$(command -v hookport); then
  [ "${HOOKPORT_OPTIONAL-}" ] && { [ "$event" != worker ] || echo '{"v":1,"off":true}'; exit 0; }
  fail "${built:-hookport is not installed, and the hooks of this project need it. Install it in .venv or on PATH.} Or opt out with HOOKPORT_OPTIONAL=1."
fi

set -- hook "$0" "$@" # -P keeps the project's own modules from replacing Python's.
case $program in */hookport) ;; *) set -- -P -c 'import hookport.__main__ as m; m.main()' "$@" ;; esac
[ "$event" = worker ] && exec "$program" "$@"
"$program" "$@" && exit 0
code=$? # In Claude Code, 1 and 2 are answers, unless they come from a hookport that is too old.
[ "$agent" = claude ] && [ "$code" -le 2 ] && "$program" "$@" --ping >/dev/null 2>&1 && exit "$code"
fail "hookport ended without an answer. It may be too old, or its environment moved: see 'hookport status'."
