import gc
import os
import uuid
from functools import cache

import psycopg
import pytest
import torch
from filelock import FileLock
from hypothesis import settings
from parlai.core.script import setup_script_registry

from parlai_internal.console import say_once
from tests import causal_models, helpers, servers

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _isolated(tmp_path_factory):
    os.environ["PARLAI_DATAPATH"] = str(tmp_path_factory.mktemp("datapath"))
    os.environ["XDG_DATA_HOME"] = str(tmp_path_factory.mktemp("data"))
    os.environ.pop("PARLAI_SERVE_KEY", None)
    # Tiny models gain nothing from threads, and the tests run side by side.
    os.environ["OMP_NUM_THREADS"] = "1"
    torch.set_num_threads(1)
    setup_script_registry()
    # Or every collection walks all that torch and ParlAI have imported.
    gc.freeze()


@pytest.fixture(autouse=True)
def _notices_afresh():
    say_once.cache_clear()


@pytest.fixture(scope="session")
def bart(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bart")
    helpers.save_tiny_bart(folder)
    return folder


@pytest.fixture(scope="session")
def t5(tmp_path_factory):
    folder = tmp_path_factory.mktemp("t5")
    helpers.save_tiny_t5(folder)
    return folder


@pytest.fixture(scope="session")
def causal(tmp_path_factory):
    """From a family's name to the folder of a tiny one."""
    return cache(lambda family: causal_models.save_tiny_causal(tmp_path_factory.mktemp(family), family))


@pytest.fixture(scope="session")
def pets(tmp_path_factory):
    """Task flags for a corpus whose targets can be known only from the past."""
    flags = helpers.write_corpus(tmp_path_factory.mktemp("pets"), helpers.pet_conversation)
    return [*flags, "--sessions", "2", "--speakers", "second"]


@pytest.fixture(scope="session")
def trained_once(tmp_path_factory):
    """The first worker to need a model trains it for all of them."""
    own = tmp_path_factory.getbasetemp()
    shared = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own

    def model_file(name, train):
        path, done = shared / "trained" / name / "model", shared / f"{name}.done"
        with FileLock(shared / f"{name}.lock"):
            if not done.exists():
                train(path)
                done.touch()
        return path

    return model_file


@pytest.fixture(scope="session")
def pet_haht(trained_once, bart, pets):
    flags = "-m haht -bs 16 -eps 6 --label-truncate 8 --new-layers-lr-scale 1 --sessions 1,2 --openings-only true"
    return trained_once("haht", lambda path: helpers.train(path, bart, pets, flags))


@pytest.fixture(scope="session")
def pet_recall(trained_once, bart, pets):
    flags = "-m recall --retriever lexical -bs 16 -eps 3 --label-truncate 8 --new-layers-lr-scale 5"
    return trained_once("recall", lambda path: helpers.train(path, bart, pets, flags))


@pytest.fixture(scope="session")
def pet_blind(trained_once, bart, pets):
    flags = "-m blenderbot -bs 16 -eps 2 --label-truncate 8"
    return trained_once("no_past", lambda path: helpers.train(path, bart, flags, pets))


@pytest.fixture(scope="session")
def stock_model(trained_once):
    """A ParlAI generator of BlenderBot 90M's kind, trained by ParlAI's own loop."""
    flags = (
        "-m transformer/generator -t internal:sample --max-conversations 60",
        "--variant xlm --activation gelu --learn-positional-embeddings true --n-positions 128 --truncate 64",
        "--n-layers 2 --n-heads 4 --embedding-size 32 --ffn-size 64 --dict-tokenizer bpe --dict-lower true",
        "--dict-maxtokens 200 --optimizer adam -lr 5e-3 -bs 16 --max-train-steps 60 --skip-generation true",
        "-vstep 30 -vmt ppl -vme 16 --short-final-eval true --seed 1",
    )
    return trained_once("stock", lambda path: helpers.parlai("train_model -mf", path, *flags))


@pytest.fixture(scope="session")
def postgresql():
    with servers.postgresql() as folder:
        yield folder


@pytest.fixture
def postgresql_url(postgresql):
    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(host=str(postgresql), user="tester", dbname="postgres", autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return f"postgresql://tester@/{name}?host={postgresql}"


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path):
    """Where an empty database of each kind is."""
    return (
        str(tmp_path / "db" / "memory.db") if request.param == "sqlite" else request.getfixturevalue("postgresql_url")
    )
