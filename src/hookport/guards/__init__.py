"""Ready-made policies: `policy.include(guards.no_force_push())`.

Each is written with the public API alone, so its source can serve as an example.
"""

from hookport.guards.deletion import no_delete_outside_project
from hookport.guards.force_push import no_force_push
from hookport.guards.hooks import protect_hooks
from hookport.guards.lost_work import no_lost_work
from hookport.guards.protection import protect_paths, protect_secrets

__all__ = [
    "no_delete_outside_project",
    "no_force_push",
    "no_lost_work",
    "protect_hooks",
    "protect_paths",
    "protect_secrets",
]
