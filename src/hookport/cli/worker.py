"""`hookport worker`."""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from typing import NoReturn

from hookport.protocol.table import TABLE
from hookport.runtime.command_hook import way_out
from hookport.runtime.streams import claim_stdin, claim_stdout
from hookport.runtime.worker.deciding import Decider, Options
from hookport.runtime.worker.server import Server


def serve(arguments: Namespace) -> NoReturn:
    stdin, stdout = os.fdopen(claim_stdin(), "rb", 1 << 16), claim_stdout()
    sys.stdout = sys.stderr  # so that a rule's prints are not held back in a buffer
    project = os.environ.setdefault("CLAUDE_PROJECT_DIR", os.getcwd())
    named = TABLE if arguments.closed is None else arguments.closed.split(",")
    options = Options(
        arguments.host,
        arguments.policy and os.path.join(project, arguments.policy),
        arguments.configured,
        [name for name, spec in TABLE.items() if spec.gates and name in named],
        arguments.guard,
        way_out(arguments.scope, arguments.host),
    )
    Server(Decider(options), stdout).serve(stdin, arguments.drain)
