import signal
from unittest import mock

import pytest

from parlai_internal.agents.training import ResumableTrainLoop
from tests.helpers import train


def test_a_signal_during_the_last_validation_still_ends_the_command(tmp_path, bart):
    def signalled(loop):
        signal.raise_signal(signal.SIGTERM)
        return validate(loop)

    validate = ResumableTrainLoop.validate
    with mock.patch.object(ResumableTrainLoop, "validate", signalled), pytest.raises(SystemExit, match="143"):
        train(tmp_path / "model", bart, "-m blenderbot -t internal:sample --max-conversations 2 -tstep 1")
    assert (tmp_path / "model").exists() and (tmp_path / "model.checkpoint").exists()
