"""`python cli.py ...` is `nmt ...`, from a checkout."""

from nmt.commands.app import main

if __name__ == "__main__":
    main()
