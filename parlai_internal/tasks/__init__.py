"""Teachers and worlds: `-t internal:NAME`."""

from parlai_internal import compat

compat.install()
