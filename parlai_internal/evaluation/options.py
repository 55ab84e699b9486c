"""The flags of `parlai compare`, which a recipe's `compare` section also takes. Light to import."""

from parlai.core.params import ParlaiParser

from parlai_internal.agents.llm.llm import add_llm_flags


def compare_parser() -> ParlaiParser:
    parser = ParlaiParser(True, False, "Compare models on the same targets, with intervals and floors")
    add = parser.add_argument_group("Comparison").add_argument
    add("--models", default="", help="Saved models, agents or .jsonl files of replies, by commas; NAME=MODEL renames")
    add("--out", help="Folder for the report and the per-example results")
    add("--write-examples", help="Write the examples to answer elsewhere to this .jsonl file")
    add("--table-columns", help="For table.tex, such as ppl,openings:memory-gain,3:bleu-2. Default: the main scores")
    add("--table-label", default="tab:comparison", help="The LaTeX label of table.tex")
    add("--decoding", help='A preset for every model, or "own". Default: decode/greedy; for summaries, own')
    add("--backbone", help="Weights for models that are given by agent name, such as blenderbot")
    add("--max-targets", type=int, default=0, help="Score a fixed sample of this many, and every opening. 0: all")
    add("--max-replies", type=int, default=0, help="Answer only this many of those, and every opening. 0: all")
    add("--recall-pairs", type=int, default=0, help="Run the recall test on up to this many pairs, and as many hard")
    add("--recall-lm", default="distilbert/distilgpt2", help="The language model that picks their replacements")
    add("--precision", choices=("fp32", "bf16"), default="fp32", help="bf16 is faster where the hardware has it")
    add("--summaries", choices=("gold", "none"), help="none: every model ignores the corpus's. Default: as trained")
    add_llm_flags(add)
    add("--no-cuda", action="store_true", help="Stay on the CPU")
    add("--gpu", type=int, default=-1, help="Which GPU to use")
    parser.set_defaults(datatype="test", batchsize=16)
    return parser
