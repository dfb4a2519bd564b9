"""Run the command line as ``python -m bandittest``."""

from bandittest.cli.app import main

if __name__ == "__main__":
    main()
