"""The files that are named in code on the line, as in `python -c` or `node <<EOF`."""

from __future__ import annotations

import os
import re

from hookport.shell.commands.arguments import literal
from hookport.shell.programs.use import Use, each_used, is_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hookport.shell.commands.command import Command

# A comment is matched too, so that an apostrophe in it starts no string.
_STRING = r"""(?s)(\'\'\'|\"\"\"|['"`])((?:\\.|(?!\1)[^\\])*+)\1?|(?<!\S)(?:#|//)[^\n]*"""
_WRITING = r"""['"][wa][bt+]?['"]\s*[,)]|write_text|write_bytes|writeFile|appendFile"""


def uses_in_code(command: Command) -> list[Use]:
    """Each string that names an existing file. If the code writes at all, it may write to each.

    This is a guess, which finds the usual `open(".env")` and no name that is computed.
    """
    texts = [each.text for each in command.options.values("-c", "-e", "-p", "--eval", "--print")]
    if command.operands[:1] in ([], ["-"]):
        texts += [redirect.text for redirect in command.redirects if redirect.text]
    code = "\n".join(texts)
    strings = dict.fromkeys(text for _quote, text in re.findall(_STRING, code))
    names = [os.path.expanduser(each) if each[:2] == "~/" else each for each in strings]
    files = [literal(name) for name in names if is_file(name, command.cwd)]
    written = files if re.search(_WRITING, code) else []
    return each_used(files, "read") + each_used(written, "write")
