import subprocess
import sys

from tests.helpers import FIXTURES, parlai, words


def run(*arguments, python=()):
    command = [sys.executable, *python, "-m", "parlai_internal", "memory", *words(*arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def test_it_prints_what_parlai_does_and_imports_neither_parlai_nor_torch(tmp_path, capsys):
    memory = "--memory", tmp_path / "memory.db"
    assert run("import --file", FIXTURES / "conversations-v1.jsonl", *memory).returncode == 0
    listed = run("list", *memory, python=["-X", "importtime"])
    parlai("memory list", *memory)
    assert listed.stdout and listed.stdout == capsys.readouterr().out
    imported = {line.rpartition("|")[2].strip() for line in listed.stderr.splitlines()}
    assert "sqlalchemy" in imported and not {"torch", "parlai"} & imported


def test_bad_input_gets_one_line(tmp_path):
    for flags, cause in [
        ("list --colour red", "--colour"),
        ("show", "needs --user"),
        ("forget --yes maybe", "true or"),
    ]:
        result = run(flags, "--memory", tmp_path / "memory.db")
        assert result.returncode and cause in result.stderr and result.stderr.count("\n") == 1
