"""The representations of results in a notebook."""

from types import SimpleNamespace

from speedcheck.checking import Enumerate, NearMiss, claim, le
from speedcheck.checking.runner import check
from speedcheck.engine.planning import Plan
from speedcheck.model import Q
from speedcheck.model.agents import Always, echo, interact


def test_claim_result_repr_shows_shadow_and_counterexample():
    route = Enumerate("n below 5", n=range(5))
    near_miss = NearMiss("n is 0", max_n=0)
    make_claim = claim(
        "mine.small", "Small", statement="", by=route, near_miss=near_miss, shadow=True
    )
    assert repr(check(make_claim(lambda n, max_n=3: [le(n, max_n)]))).splitlines() == [
        "mine.small: shadow refuted. Small",
        "  shadow refuted by enumeration: n below 5 (5 cases)",
        "    n = 4",
        "    it fails that 4 ≤ 3",
        "  near misses refuted: 1 of 1",
    ]


def test_plan_repr_is_exact_or_marked_as_rounded():
    assert repr(Plan(Q(1, 3), ("a",), 2)) == "Plan(value=1/3, actions=('a',), horizon=2)"
    assert "value=≈0.333333333333," in repr(Plan(Q(1, 3) + Q(1, 7**9000), ("a",), 2))


def test_episode_is_displayed_as_a_table():
    printed_texts = []
    episode = interact(echo, Always(1), 1, seed=0)
    episode._repr_pretty_(SimpleNamespace(text=printed_texts.append), cycle=False)
    assert printed_texts == ["cycle  action  observation  reward\n1      1       1            1"]
