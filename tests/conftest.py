import os
import uuid

import psycopg
import pytest
import torch
from hypothesis import settings
from parlai.core.script import setup_script_registry

from parlai_internal.console import say_once
from tests import helpers, servers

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
def pets(tmp_path_factory):
    """Task flags for a corpus whose targets can be known only from the past."""
    flags = helpers.write_corpus(tmp_path_factory.mktemp("pets"), helpers.pet_conversation)
    return [*flags, "--sessions", "2", "--speakers", "second"]


@pytest.fixture(scope="session")
def pet_haht(tmp_path_factory, bart, pets):
    path = tmp_path_factory.mktemp("runs") / "haht" / "model"
    flags = "-m haht -bs 16 -eps 6 --label-truncate 8 --new-layers-lr-scale 1 --sessions 1,2 --openings-only true"
    return helpers.train(path, bart, pets, flags)


@pytest.fixture(scope="session")
def pet_recall(tmp_path_factory, bart, pets):
    path = tmp_path_factory.mktemp("runs") / "recall" / "model"
    return helpers.train(path, bart, pets, "-m recall -bs 16 -eps 3 --label-truncate 8 --new-layers-lr-scale 5")


@pytest.fixture(scope="session")
def pet_blind(tmp_path_factory, bart, pets):
    path = tmp_path_factory.mktemp("runs") / "no_past" / "model"
    return helpers.train(path, bart, "-m blenderbot -bs 16 -eps 2 --label-truncate 8", pets)


@pytest.fixture(scope="session")
def stock_model(tmp_path_factory):
    """A ParlAI generator of BlenderBot 90M's kind, trained by ParlAI's own loop."""
    path = tmp_path_factory.mktemp("stock") / "model"
    helpers.parlai(
        "train_model -m transformer/generator -t internal:sample --max-conversations 60 -mf",
        path,
        "--variant xlm --activation gelu --learn-positional-embeddings true --n-positions 128 --truncate 64",
        "--n-layers 2 --n-heads 4 --embedding-size 32 --ffn-size 64 --dict-tokenizer bpe --dict-lower true",
        "--dict-maxtokens 200 --optimizer adam -lr 5e-3 -bs 16 --max-train-steps 60 --skip-generation true",
        "-vstep 30 -vmt ppl -vme 16 --short-final-eval true --seed 1",
    )
    return path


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
