"""Asking before something is destroyed."""

import sys


def is_agreed(question: str) -> bool:
    """Anything but a yes is a no, and so is the end of the input."""
    sys.stdout.flush()
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline()
    if not (sys.stdin.isatty() and answer.endswith("\n")):
        print(file=sys.stderr)
    return answer.strip().lower() in ("y", "yes")
