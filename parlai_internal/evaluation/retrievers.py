"""`--retriever` in a comparison."""

from dataclasses import replace

from parlai.core.opt import Opt

from parlai_internal.compat.options import saved_options
from parlai_internal.errors import UserError
from parlai_internal.evaluation.contestants import Contestant


def with_retriever(contestants: list[Contestant], opt: Opt) -> list[Contestant]:
    """For those that search. Unless the flag is given, a saved model keeps its own."""
    is_given, chosen = "retriever" in opt["override"], {"retriever": opt["retriever"]}

    def takes_it(one: Contestant) -> bool:
        if one.is_llm:
            return opt["past_as"] == "turns"
        is_recall = one.source.removeprefix("internal:") == "recall"
        return is_given and (is_recall or saved_options(one.source).get("ranking") == "search")

    if is_given and not any(map(takes_it, contestants)):
        raise UserError("--retriever does not apply, because none of these models searches.")
    return [replace(one, options=one.options | chosen) if takes_it(one) else one for one in contestants]
