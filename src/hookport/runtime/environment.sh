# Prints the Python of the environment that the PEP 723 block of $script names, or why there is none.
# uv builds it once. hookport removes `built-from.py` when the block changes, so that uv runs again.
case $script in /*) ;; *) script=${project:-$here}/$script ;; esac
cd -P "${script%/*}/" || exit
name=${script##*/} env=${XDG_CACHE_HOME:-$HOME/.cache}/hookport$PWD/${script##*/}
stop() { printf 'hookport: %s' "$1" | tr -s '\001-\037"\\' ' '; exit 1; } # The text goes into JSON.
if [ ! -f "$env/built-from.py" ] || [ ! -x "$env/bin/python" ]; then
  command -v uv >/dev/null || stop "$name needs uv, which is not on the agent's PATH. Install uv, and start the agent again."
  # By its bare name, an index could give anyone's package.
  sed '/^# \/\/\/[^ ]*$/q' "$name" | grep -Eq "^#([^#]*[ \"'])?hookport(\[[a-z,]*])? *(@|= *\{)" || stop "$name names no source for hookport. Add 'hookport @ URL' to its dependencies."
  log=$(mktemp) waited=0 && trap 'rm -f "$log"' EXIT
  (VIRTUAL_ENV=$env uv sync --quiet --active --script "./$name" && cat "./$name" >"$env/built-from.py") </dev/null >"$log" 2>&1 &
  while [ "$HOOKPORT_BUILD_SECONDS" ] && sleep 1 && kill -0 $! 2>/dev/null; do
    [ $((waited += 1)) -lt "$HOOKPORT_BUILD_SECONDS" ] || stop "uv is still building what $name needs. Try again in a moment, and if this lasts, check the network."
  done
  wait $! || stop "uv could not build what $name needs ($(cat "$log")). Check the network and the block at the top of that file, then try again."
fi
printf %s "$env/bin/python"
