"""Gaps, relationships and roles as a user types them."""

from collections.abc import Sequence

from parlai_internal.conversations.gaps import INTERVALS, Gap
from parlai_internal.conversations.relationships import RELATIONSHIPS, canonical_relationship, find_role, roles
from parlai_internal.errors import UserError

_MAX_CHARACTERS = 100


def _numbered(text: str, options: Sequence[str]) -> str:
    if len(text) > _MAX_CHARACTERS:
        raise UserError(f"A gap or a relationship has at most {_MAX_CHARACTERS} characters.")
    return {str(number): option for number, option in enumerate(options, 1)}.get(text.strip(), text.strip())


def read_gap(text: str) -> Gap:
    """A length of time, or the number of one of the five intervals."""
    gap = Gap(_numbered(text, INTERVALS))
    if gap.seconds is None:
        raise UserError(f'Cannot read "{text}" as a gap. Write it like "3 days" or "a few weeks".')
    return gap


def read_relationship(text: str) -> str:
    """Any name, or the number of one of the ten."""
    name = _numbered(text, RELATIONSHIPS)
    if not any(map(str.isalpha, name)):
        raise UserError(f'Cannot read "{text}" as a relationship. Give a name, or a number from 1 to 10.')
    return canonical_relationship(name)


def read_role(relationship: str | None, text: str) -> str:
    if role := find_role(relationship, text):
        return role
    raise UserError(f'There is no role "{text[:_MAX_CHARACTERS]}" here. Choose {" or ".join(roles(relationship))}.')
