"""Events, decisions, and the table of what each event can say. No I/O."""
