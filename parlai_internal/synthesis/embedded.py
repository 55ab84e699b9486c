"""A small model-written list of events. Each story is told in three wordings and at four levels of detail,
so that its events entail one another."""

_STORIES = (
    ("Mara", ("adopted a dog", "took in a dog", "gave a dog a home"), "from the shelter", "after years alone"),
    (
        "Tomas",
        ("passed his driving test", "succeeded in his driving test", "got through his driving exam"),
        "in heavy rain",
        "on his third try",
    ),
    (
        "Ines",
        ("moved to a new flat", "moved into a new apartment", "relocated to a new flat"),
        "near the harbour",
        "with her sister",
    ),
    (
        "Kofi",
        ("hurt his knee", "injured his knee", "suffered a knee injury"),
        "during a football match",
        "just before the final",
    ),
    ("Yuna", ("opened a bakery", "started a bakery", "set up a bakery"), "in her home town", "with her savings"),
    (
        "Pavel",
        ("lost his wallet", "mislaid his wallet", "had his wallet go missing"),
        "on the night train",
        "while visiting a friend",
    ),
    (
        "Amira",
        ("won a scholarship", "was awarded a scholarship", "received a scholarship"),
        "to study chemistry",
        "after two rejections",
    ),
    (
        "Leon",
        ("planted a vegetable garden", "started a vegetable garden", "began growing vegetables"),
        "behind his house",
        "with his daughter",
    ),
    ("Sofia", ("was promoted", "got a promotion", "earned a promotion"), "at the hospital", "after a hard year"),
    (
        "Ravi",
        ("ran a marathon", "took part in a marathon", "raced in a marathon"),
        "in the mountains",
        "to raise money for charity",
    ),
    (
        "Hanna",
        ("learned to play the cello", "took up the cello", "studied the cello"),
        "at evening classes",
        "after she retired",
    ),
    (
        "Diego",
        ("repaired an old boat", "fixed an old boat", "mended an old boat"),
        "over the winter",
        "with his neighbour",
    ),
)

EVENTS = tuple(
    f"{' '.join(filter(None, (who, deed, *details)))}."
    for who, deeds, one, other in _STORIES
    for deed in deeds
    for details in ((one, other), (one,), (other,), ())
)
