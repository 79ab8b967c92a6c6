"""Each wire format to and from events and decisions. No I/O.

Writers are apart from readers so that a command hook, which only writes, never imports msgspec.
"""
