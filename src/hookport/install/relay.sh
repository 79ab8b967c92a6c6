#!/bin/sh
# The relay: runs what is installed for this repository now, wherever the agent would not itself.
# It acts only where `hookport install` has made a folder beside this file, and never refuses
# anywhere else. `hookport install` writes it.
# Usage: relay.sh AGENT EVENT NAME [OPTION...], where NAME is a scope or one of those folders.
agent=$1 event=$2 name=$3 here=${0%/*}
shift 3

# Where the session started. Only Claude Code runs a hook in another folder.
current=$PWD
[ "$agent" = claude ] && cd "${CLAUDE_PROJECT_DIR:-.}" 2>/dev/null
cd -P . 2>/dev/null
start=$PWD
cd "$current" 2>/dev/null

# The checkout that it started in, and the main one if that is a worktree. Home is not a checkout.
root=$start
until [ -z "$root" ] || [ "$root" -ef "${HOME-}" ] || [ -e "$root/.git" ]; do root=${root%/*}; done
[ "$root" -ef "${HOME-}" ] && root=
main=$root
if [ "$root" ] && [ -f "$root/.git" ]; then
  IFS= read -r link <"$root/.git"
  link=${link#gitdir: }
  case $link in /*) ;; *) link=$root/$link ;; esac
  case $link in */.git/worktrees/*) main=${link%/.git/worktrees/*} ;; esac
fi

# The folder that `install` made for it. Outside git, that of the nearest project above counts.
folder= nearest=
if [ -d "$here/$name" ]; then
  folder=$here/$name
else
  for each in "$here/$name"-*; do
    [ -f "$each/hookport.conf" ] && . "$each/hookport.conf" || continue
    if [ "$root" ]; then
      [ "$main" -ef "$project" ] && folder=$each
    elif [ "${#project}" -gt "${#nearest}" ]; then
      case $start/ in "$project"/*) folder=$each nearest=$project ;; esac
    fi
  done
fi
[ "$folder" ] && [ -f "$folder/hookport.conf" ] || exit 0
. "$folder/hookport.conf"

entries() { # Prints the entries in a file for some events. The file may be in UTF-16.
  [ -f "$1" ] && tr -d '\000' <"$1" | grep -E "hookport\.sh $agent ($2) "
}

launcher=$folder/hookport.sh list=$folder/entries.json
if [ "$scope" = project ]; then
  [ "$root" ] || root=$project main=$project reads=${reads:+folder}
  # A worktree that has no entries of its own goes by those of the main checkout.
  owner=$root
  [ "$root" = "$main" ] || entries "$root/$shared" '[A-Za-z]+' >/dev/null || owner=$main
  # Where the agent runs the committed entries itself, there is nothing to do.
  case $reads in
    folder) [ "$start" = "$owner" ] && exit 0 ;;
    checkout) [ "$root" = "$owner" ] && exit 0 ;;
    repository)
      # Codex reads the main checkout's, if it finds a folder of its own in this one.
      if [ -f "$main/$shared" ] && [ -d "$root/${shared%/*}" ]; then
        [ "$start" = "$root" ] && exit 0
        # From a subfolder, this setting may make it stop short of the root.
        grep -qs '^ *project_root_markers' "$here/../config.toml" || exit 0
      fi ;;
  esac
  launcher=$owner/.hookport.sh list=$owner/$shared
  set -- "$@" --relay "$folder/entries.json"
fi

found=$(entries "$list" "$event|any") || exit 0
case $found in *' --fail-closed'*) set -- --fail-closed "$@" ;; esac
[ -x "$launcher" ] && exec "$launcher" "$agent" "$event" "@$list" "$@"

message="hookport: its launcher is missing. Run 'hookport install'."
echo "$message" >&2
[ "${1-}" = --fail-closed ] || { echo "{\"systemMessage\":\"$message\"}"; exit 0; }
echo "{\"decision\":\"block\",\"reason\":\"$message\"}"
exit 2
