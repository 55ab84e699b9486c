"""ParlAI's decoding options, checked and turned into `SearchSettings`."""

import torch
from parlai.core.opt import Opt
from parlai.core.torch_generator_agent import SearchBlocklist

from parlai_internal.errors import UserError
from parlai_internal.nn.search import METHODS, SearchSettings


def search_settings(opt: Opt, max_length: int, block_list: SearchBlocklist) -> SearchSettings:
    method = opt["inference"]
    if method not in METHODS:
        raise UserError(f"--inference {method}: these models decode with {', '.join(METHODS)}.")
    for key in ("beam_size", "topk", "topp"):
        if opt[key] <= 0:
            raise UserError(f"--{key.replace('_', '-')} {opt[key]}: must be above 0.")
    if method == "greedy" and opt["beam_size"] > 1:
        raise UserError(f"--beam-size {opt['beam_size']} needs --inference beam; greedy search has one beam.")
    return SearchSettings(
        method=method,
        beam_size=opt["beam_size"],
        min_length=0 if method == "greedy" else opt["beam_min_length"],
        max_length=max_length,
        block_ngram=opt["beam_block_ngram"],
        context_block_ngram=opt["beam_context_block_ngram"],
        blocked_phrases=tuple(torch.tensor(phrases) for length, phrases in block_list.items() if length),
        length_penalty=opt["beam_length_penalty"],
        temperature=opt["temperature"],
        topk=opt["topk"],
        topp=opt["topp"],
        delay=opt["beam_delay"],
    )
