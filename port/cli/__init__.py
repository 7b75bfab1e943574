"""The `nnport` command: one thin module for each subcommand, with `add_arguments` and `run`."""
