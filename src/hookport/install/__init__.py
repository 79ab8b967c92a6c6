"""Wire a policy into a host, and take it out again."""
