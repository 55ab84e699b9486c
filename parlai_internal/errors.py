"""The one exception that means "the input is wrong", as opposed to "the program is"."""


class UserError(Exception):
    """A mistake that the user can mend. The command line shows its message as one line."""


def first_line(error: BaseException) -> str:
    """A library's error, cut down to fit inside one of our messages."""
    lines = str(error).strip().splitlines()
    return lines[0][:200] if lines else type(error).__name__
