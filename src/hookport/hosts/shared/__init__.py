"""What the adapters of several agents share. It is no host itself."""
