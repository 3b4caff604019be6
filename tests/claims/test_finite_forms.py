"""The text under "What is checked" describes each built-in claim, and not its near misses."""

import re

import pytest

from speedcheck import claims


@pytest.mark.parametrize("claim", claims.builtin(), ids=lambda claim: claim.id)
def test_finite_form_does_not_mention_a_near_miss(claim):
    assert claim.finite_form
    assert not re.search(r"near[\s_-]+miss", claim.finite_form, re.IGNORECASE)
