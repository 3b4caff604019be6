"""Small example environments with the actions 0 and 1."""

from speedcheck.model.agents.environments import Bandit, Buddy, Payouts
from speedcheck.model.agents.mixtures import Polynomial, SpeedMixture
from speedcheck.model.exact import HALF

heaven = Bandit([1, 1])
"""The environment whose reward is always 1."""

hell = Bandit([0, 0])
"""The environment whose reward is always 0."""

coin = Bandit([HALF, HALF])
"""The environment whose reward is a uniformly random bit."""

echo = Bandit([0, 1])
"""The environment whose reward equals the action."""

anti = Bandit([1, 0])
"""The environment whose reward is 1 minus the action."""

gate = Buddy(script=(), favoured=(1,))
"""The environment whose reward always equals the first action."""

pair = SpeedMixture(
    [Payouts([HALF, 1]), Payouts([HALF, 0])], slowdowns=[Polynomial(4), Polynomial(2)]
)
"""A speed mixture of two bandits. Arm 0 has reward 1/2. Arm 1 has 1 in the slower, else 0."""
