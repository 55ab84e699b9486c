"""`parlai build_chronicles`: make a multi-session corpus with an LLM."""

from parlai.core.params import ParlaiParser
from parlai.core.script import ParlaiScript, register_script

from parlai_internal.agents.options import require_at_least
from parlai_internal.compat.logs import quiet_unless
from parlai_internal.errors import UserError

STAGES = ("events", "graph", "chains", "generate", "filter", "card")
_LEAST = {"episodes": 1, "max_events": 5, "concurrency": 1, "session_tokens": 16, "timeout": 0.01}
_LEAST |= dict.fromkeys(("shortlist", "audit", "token_cap", "retries", "temperature", "seed"), 0)


@register_script("build_chronicles")
class BuildChronicles(ParlaiScript):
    @classmethod
    def setup_args(cls) -> ParlaiParser:
        parser = ParlaiParser(False, False, "Build a corpus as Conversation Chronicles was built")
        parser.add_parlai_data_path()
        add = parser.add_argument_group("Building a corpus").add_argument
        add("--out", help="The corpus's folder. Running again goes on from what is there")
        add("--episodes", type=int, default=100, help="How many to write. The filters then drop some")
        add("--llm", help="A Hugging Face name or folder or, with --endpoint, the server's name for a model")
        add("--endpoint", help="An OpenAI-compatible URL, such as http://localhost:8000/v1. Its key: OPENAI_API_KEY")
        add("--dry-run", type="bool", default=False, help="Only estimate the calls and tokens")
        add("--token-cap", type=int, help="Most tokens to spend, over all runs in this folder")
        add("--events", help='"soda", or a txt, csv, json or parquet file. Default: a small embedded list')
        add("--max-events", type=int, default=5000, help="Of more than this, a random sample is used")
        add("--encoding", default="utf-8", help="Of the events' file")
        add("--nli", default="facebook/bart-large-mnli", help="The model that finds entailments")
        add("--embedder", default="sentence-transformers/all-MiniLM-L6-v2", help="The model that shortlists pairs")
        add("--shortlist", type=int, default=16, help="Candidates for each event. 0: all pairs")
        add("--audit", type=int, default=0, help="Try this many events against all, to count what shortlists miss")
        add("--prompts", help="A folder with your own relationship.txt, session.txt or summary.txt")
        add("--temperature", type=float, default=0.8, help="For sessions")
        add("--session-tokens", type=int, default=700, help="A session that is not over by then is rejected")
        add("--moderation", help='"endpoint", "words", a file of phrases, or a Hugging Face classifier')
        add("--moderation-label", default="toxic", help="The classifier's label for what to reject")
        add("--concurrency", type=int, default=8, help="Calls at once or, for a local model, the batch size")
        add("--retries", type=int, default=5, help="Of a call that gets 429, 5xx or no answer")
        add("--timeout", type=float, default=120.0, help="Seconds to wait for each try")
        add("--seed", type=int, default=0)
        add("--stage", choices=STAGES, help="Run only this one, on the files of those before it")
        return parser

    def run(self) -> None:
        from parlai_internal.conversations.logs.options import LogOptions
        from parlai_internal.synthesis.pipeline import Pipeline

        opt, stages = self.opt, [self.opt["stage"]] if self.opt["stage"] else STAGES
        LogOptions(encoding=opt["encoding"])
        require_at_least(opt, **{key: least for key, least in _LEAST.items() if opt[key] is not None})
        if opt["dry_run"]:
            return Pipeline(opt).dry_run()
        if not opt["out"]:
            raise UserError("Say where the corpus goes with --out, such as --out runs/corpus.")
        if "generate" in stages and not opt["llm"]:
            raise UserError("Name the model with --llm, and add --endpoint URL if it is served.")
        with quiet_unless(False):
            return Pipeline(opt).run(stages)
