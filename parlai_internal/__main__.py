"""`python -m parlai_internal`: the `parlai` command, except that `memory` starts without ParlAI and torch."""

import argparse
import io
import sys

from parlai_internal import launcher
from parlai_internal.console import say
from parlai_internal.errors import explanation


def _memory(arguments: list[str]) -> None:
    from parlai_internal.memory import command

    parser = argparse.ArgumentParser("python -m parlai_internal memory", description=command.DESCRIPTION)
    parser.register("type", "bool", _truth)
    parser.error = lambda message: sys.exit(f"memory: {message}. See --help.")  # type: ignore[method-assign]
    command.add_flags(parser)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        command.run(vars(parser.parse_args(arguments)))
    except (Exception, KeyboardInterrupt) as error:
        if (message := explanation(error)) is None:
            raise
        if not isinstance(error, BrokenPipeError):
            say(" ".join(message.splitlines()))
        sys.exit(1)


def _truth(text: str) -> bool:
    if text.lower() not in ("true", "false"):
        raise argparse.ArgumentTypeError("write true or false")
    return text.lower() == "true"


if __name__ == "__main__":
    if sys.argv[1:2] == ["memory"]:
        _memory(sys.argv[2:])
    else:
        launcher.main()
