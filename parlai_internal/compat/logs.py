"""ParlAI logs some 200 options and many warnings that do not apply to our agents."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from parlai.utils.logging import logger

from parlai_internal.console import say

_NOISE = (
    "Overriding opt[",
    "your model is being loaded with opts",
    "Detected a fine-tune run",
    "Optimizer was reset",
    "DEPRECATED: XLM",
    "--skip-generation true produces",
)


def hide_warnings_of_pinned_libraries() -> None:
    """Plain pip installs ParlAI's pins, whose calls to newer pandas and torch are nothing that a user can mend."""
    warnings.filterwarnings(
        "ignore", category=FutureWarning, module=r"(parlai\.utils\.misc|transformers\.utils\.generic)$"
    )


def _worth_showing(record: logging.LogRecord) -> bool:
    message = record.getMessage()
    if "% complete" in message:
        # `eval_model`'s progress, without the table of interim scores that follows it.
        say(message.splitlines()[0])
    return record.levelno >= logging.WARNING and not message.startswith(_NOISE)


@contextmanager
def quiet_unless(verbose: bool) -> Iterator[None]:
    if verbose or _worth_showing in logger.filters:
        yield
        return
    logger.addFilter(_worth_showing)
    try:
        yield
    finally:
        logger.removeFilter(_worth_showing)
