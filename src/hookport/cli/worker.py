"""`hookport worker`."""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from typing import NoReturn

from hookport.hosts.command import way_out
from hookport.hosts.streams import claim_stdin, claim_stdout
from hookport.hosts.worker.deciding import Decider, Options
from hookport.hosts.worker.server import Server
from hookport.protocol.table import TABLE


def serve(arguments: Namespace) -> NoReturn:
    stdin, stdout = os.fdopen(claim_stdin(), "rb", 1 << 16), claim_stdout()
    sys.stdout = sys.stderr  # so that a rule's prints are not held back in a buffer
    project = os.environ.setdefault("CLAUDE_PROJECT_DIR", os.getcwd())
    named = TABLE if arguments.closed is None else arguments.closed.split(",")
    options = Options(
        arguments.host,
        arguments.policy and os.path.join(project, arguments.policy),
        arguments.configured,
        [name for name, row in TABLE.items() if row.gates and name in named],
        arguments.guard,
        way_out(arguments.scope, arguments.host),
    )
    Server(Decider(options), stdout).serve(stdin, arguments.drain)
