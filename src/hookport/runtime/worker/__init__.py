"""The worker answers a bridge's events for as long as the host lives.

    bridge <-- JSON lines --> server --+-- the version in force
                                       +-- an earlier version, finishing its work

The *server* runs none of the user's code. It forks one process for each *version* of the policy,
and passes requests on. A version never loads anything twice: when a file that it was made from has
changed, it hands the request back, and the server starts a new one. So an edit has the effect that
it has in a command hook, with nothing left over from before.
"""
