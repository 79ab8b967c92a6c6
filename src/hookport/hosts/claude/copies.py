"""The variable by which an entry says which one it is."""

VARIABLE = "HOOKPORT_ENTRY"
