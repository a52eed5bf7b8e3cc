"""The entry point of `nmt`, and of `python -m nmt`, which is how torchrun starts it."""

import signal
import sys


def main() -> None:
    try:
        from nmt.system.stopping import StopOnSignal

        with StopOnSignal():
            from nmt.commands.app import run

            run()
    except KeyboardInterrupt:  # before the handler is in place
        sys.exit(128 + signal.SIGINT)


if __name__ == "__main__":
    main()
