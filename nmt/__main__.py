"""`python -m nmt`, which is also how torchrun starts it."""

from nmt.commands.app import main

if __name__ == "__main__":
    main()
