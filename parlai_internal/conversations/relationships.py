"""Conversation Chronicles' ten relationships, and the roles within a relationship."""

import unicodedata

RELATIONSHIPS = (
    "Classmates",
    "Neighbors",
    "Co-workers",
    "Mentee and Mentor",
    "Husband and Wife",
    "Patient and Doctor",
    "Parent and Child",
    "Student and Teacher",
    "Employee and Boss",
    "Athlete and Coach",
)


def letters(label: str) -> str:
    """What is left of a label when case, width, spaces and punctuation do not count."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", label).casefold()))


_BY_LETTERS = {letters(name): name for name in RELATIONSHIPS}


def canonical_relationship(name: str) -> str:
    """The paper's spelling if it is one of the ten, else the name as given."""
    return _BY_LETTERS.get(letters(name), " ".join(name.split()))


def roles(relationship: str | None) -> tuple[str, str]:
    """What the two speakers are called."""
    if relationship is None:
        return "A", "B"
    first, _, second = relationship.partition(" and ")
    if second and first != second:
        return first, second
    return f"{relationship} A", f"{relationship} B"


def find_role(relationship: str | None, typed: str) -> str | None:
    """The role that `typed` means, as "b" means "Neighbors B"."""
    names = roles(relationship)
    return next((name for name in names if letters(typed) in (letters(name), letters(name.split()[-1]))), None)


def cast(relationship: str | None, role: str | None) -> tuple[str, str]:
    """The user's role and the bot's. Unless `role` is the second, the user has the first."""
    first, second = roles(relationship)
    return (second, first) if role and find_role(relationship, role) == second else (first, second)
