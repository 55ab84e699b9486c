"""What a run would cost, worked out from its prompts with no model and no call."""

from collections.abc import Sequence

from parlai.core.opt import Opt

from parlai_internal.llm.values import estimated_tokens
from parlai_internal.synthesis.chains import LENGTH
from parlai_internal.synthesis.generation import Writer, new_draft

# The paper's sessions average 11.7 turns of 18 words.
_USUAL_SESSION_TOKENS, _USUAL_SUMMARY_TOKENS = 320, 60


def estimate(writer: Writer, events: Sequence[str], opt: Opt) -> list[str]:
    middling = sorted(events, key=len)[len(events) // 2]
    draft, requests = new_draft(0, "train", [middling] * LENGTH, 0), []
    requests.append(writer.request(draft))
    draft.relationship, session = "Neighbors", min(_USUAL_SESSION_TOKENS, opt["session_tokens"])
    for written in (draft.sessions, draft.summaries):
        for _ in range(LENGTH):
            requests.append(writer.request(draft))
            written.append("word" * session)
    count = opt["episodes"]
    prompts = count * sum(estimated_tokens(message["content"]) for one in requests for message in one.messages)
    usual, most = count * LENGTH * (session + _USUAL_SUMMARY_TOKENS), count * sum(one.max_tokens for one in requests)
    pairs = len(events) * min(opt["shortlist"] or len(events), len(events) - 1)
    return [
        f"{len(events):,} events, and {pairs:,} pairs for the NLI model on this machine.",
        f"{count:,} episodes take at most {count * len(requests):,} calls; one that is rejected takes fewer.",
        f"About {prompts:,} tokens in and {usual:,} out (at most {most:,} out). Nothing was sent.",
    ]
