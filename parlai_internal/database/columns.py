"""Column types."""

from typing import Any

from sqlalchemy import Text, TypeDecorator


class StoredText(TypeDecorator[str]):
    """PostgreSQL takes no NUL, and neither database takes half of an emoji."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Any) -> str | None:
        return value and value.encode(errors="replace").decode().replace("\0", "\ufffd")
