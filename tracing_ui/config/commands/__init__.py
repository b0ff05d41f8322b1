"""The subcommands of `callsheet`."""
