"""`python -m port` is the `nnport` command."""

from port.cli.main import main

if __name__ == "__main__":
    raise SystemExit(main())
