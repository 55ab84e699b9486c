import json
from unittest import mock

import pytest
import tokenizers

from parlai_internal.zoo.tokenizers import read_definition


@pytest.mark.parametrize("scheme", ["always", "never"])
def test_a_definition_is_read_in_the_spelling_that_old_releases_know(scheme):
    vocabulary = {"▁": 0, "a": 1, "b": 2, "ab": 3, "merges": 4, "type": 5}
    written = tokenizers.Tokenizer(tokenizers.models.BPE(vocabulary, [("a", "b")]))
    written.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace(prepend_scheme=scheme)
    assert read_definition(written.to_str()).encode("ab ba").ids == written.encode("ab ba").ids
    with mock.patch("tokenizers.Tokenizer") as library:
        read_definition(written.to_str())
    given = json.loads(library.from_str.call_args.args[0])
    assert (given["model"]["merges"], given["model"]["vocab"]) == (["a b"], vocabulary)
    assert given["pre_tokenizer"]["add_prefix_space"] is (scheme == "always")
