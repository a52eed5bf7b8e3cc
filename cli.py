"""`python cli.py ...` is `nmt ...`, from a checkout."""

from nmt.__main__ import main

if __name__ == "__main__":
    main()
