"""The models: `-m NAME` on the command line, `internal:NAME` everywhere."""

from parlai_internal import compat

compat.install()
