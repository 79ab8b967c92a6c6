# Prints the Python of the environment that the PEP 723 block of $script names, or why there is none.
# uv builds it once. hookport removes `built-from.py` when the block changes, so that uv runs again.
case $script in /*) ;; *) script=${project:-$here}/$script ;; esac
cd -P "${script%/*}/" || exit
name=${script##*/} env=${XDG_CACHE_HOME:-$HOME/.cache}/hookport$PWD/${script##*/}
stop() { printf 'hookport: %s' "$1" | tr -s '\001-\037"\\' ' '; exit 1; } # The text goes into JSON.
if [ ! -f "$env/built-from.py" ] || [ ! -x "$env/bin/python" ]; then
  command -v uv >/dev/null || stop "$name needs uv, which is not on the agent's PATH. Install uv, and start the agent again."
  # By its bare name, an index could give anyone's package.
  sed '/^# \/\/\/[^ ]*$/q' "$name" | grep -Eq '^#[^#]*hookport[][a-z]* *(@|= *\{)' || stop "$name names no source for hookport. Add 'hookport @ URL' to its dependencies."
  why=$(VIRTUAL_ENV=$env uv sync --quiet --active --script "./$name" 2>&1 </dev/null && cat "./$name" >"$env/built-from.py") ||
    stop "uv could not build what $name needs ($why). Check the network and the block at the top of that file, then try again."
fi
printf %s "$env/bin/python"
