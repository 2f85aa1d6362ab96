"""The `chime5` command."""
