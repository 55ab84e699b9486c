"""The one exception that means "the input is wrong", as opposed to "the program is"."""


class UserError(Exception):
    """A mistake that the user can mend. The command line shows its message as one line."""


class Diverged(UserError):
    """Training has reached numbers that are not finite."""


def first_line(error: BaseException) -> str:
    """A library's error, cut down to fit inside one of our messages."""
    lines = str(error).strip().splitlines()
    return lines[0][:200] if lines else type(error).__name__


def explanation(error: BaseException) -> str | None:
    """One line for a user's mistake; None for anything that deserves its traceback."""
    if isinstance(error, UserError):
        return str(error)
    if isinstance(error, KeyboardInterrupt):
        return "Interrupted."
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}." if error.filename else str(error)
    if isinstance(error, ModuleNotFoundError):
        package, _, rest = (error.name or "").partition(".")
        folder, _, name = rest.partition(".")
        if package in ("parlai", "parlai_internal") and folder in ("agents", "tasks"):
            flag, kind = ("--model", "model") if folder == "agents" else ("--task", "task")
            return f"{flag}: there is no {kind} called {name}."
    if isinstance(error, AttributeError) and (error.name or "").endswith("Teacher"):
        return f"--task: there is no subtask called {(error.name or '').removesuffix('Teacher').lower()}."
    return None
