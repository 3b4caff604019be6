"""Incremental evaluation of an environment along one growing history.

`Environment.mass` takes the whole history, so calling it in every cycle takes quadratic time. A
filter instead keeps a sufficient statistic of the history, such as a belief state, and updates it
in constant time. Filters are selected by exact type, because a subclass may override `mass`.
"""

from collections.abc import Mapping
from typing import Protocol, cast

from speedcheck.model.agents.arguments import validate_environment
from speedcheck.model.agents.bad_priors import Dogma
from speedcheck.model.agents.environments import LOSS, Bandit, Buddy, Payouts, Stepwise
from speedcheck.model.agents.histories import format_history, get_action_index, next_percepts
from speedcheck.model.agents.mixtures import BayesMixture, SpeedMixture
from speedcheck.model.agents.policies import Always
from speedcheck.model.agents.protocols import Action, Environment, History, Percept, Policy
from speedcheck.model.errors import InputError
from speedcheck.model.exact import ONE, ZERO, Q
from speedcheck.model.pomdp import POMDP
from speedcheck.model.validation import validate_unit_interval


class Rollout:
    """One episode in `environment`, advanced a cycle at a time."""

    def __init__(self, environment: Environment) -> None:
        self.environment = validate_environment("environment", environment)
        self.cycles: list[tuple[Action, Percept]] = []
        self._history: History | None = None
        self._filter = _create_filter(environment, self)

    @property
    def history(self) -> History:
        """The completed cycles. The tuple is built on demand, at most once per cycle."""
        if self._history is None:
            self._history = tuple(self.cycles)
        return self._history

    def query_policy(self, policy: Policy) -> Action:
        """Return the next action of `policy`, without building the history for an `Always`."""
        return policy.action if type(policy) is Always else policy(self.history)

    def predict_percepts(self, action: Action) -> dict[Percept, Q]:
        """Return `next_percepts(environment, history, action)`."""
        if self._filter is None:
            return next_percepts(self.environment, self.history, action)
        get_action_index(action, self.environment.actions)  # raises if it is unknown
        probabilities = self._filter.predict_percepts(action)
        if not any(probabilities.values()):
            # The general path distinguishes termination from a mass of 0 that is an error.
            return next_percepts(self.environment, self.history, action)
        return {
            percept: probability for percept, probability in probabilities.items() if probability
        }

    def complete_cycle(self, action: Action, percept: Percept) -> None:
        """Append the cycle (`action`, `percept`), after a call of `predict_percepts(action)`."""
        if self._filter is not None:
            self._filter.observe_percept(percept)
        self.cycles.append((action, percept))
        self._history = None


class _Filter(Protocol):
    """A sufficient statistic of the history. Its two methods are called alternately."""

    def predict_percepts(self, action: Action) -> Mapping[Percept, Q]:
        """Return the probability, which may be 0, of each percept after `action`."""

    def observe_percept(self, percept: Percept) -> None:
        """Condition on `percept`, which had positive probability in the last prediction."""


def _create_filter(environment: Environment, rollout: Rollout) -> _Filter | None:
    """Return a filter for `environment` that follows `rollout`, or None.

    It is None if the type of `environment`, or of a base or member, has no filter, or if all the
    weights of a mixture are 0.
    """
    environment_type = type(environment)
    if environment_type is POMDP:
        return _BeliefFilter(cast(POMDP, environment), rollout)
    if isinstance(environment, Stepwise):
        if type(environment).mass is Stepwise.mass and (
            type(environment).percepts is Stepwise.percepts
        ):
            return _StepwiseFilter(environment, rollout)
    elif environment_type is Dogma:
        dogma = cast(Dogma, environment)
        base_filter = _create_filter(dogma.base, rollout)
        if base_filter is not None:
            return _DogmaFilter(dogma, base_filter, rollout)
    elif environment_type in (BayesMixture, SpeedMixture):
        mixture = cast(BayesMixture, environment)
        filters = [_create_filter(member, rollout) for member in mixture.environments]
        if None not in filters and any(mixture.weights):
            return _MixtureFilter(mixture, cast(list[_Filter], filters), rollout)
    return None


class _BeliefFilter:
    """The belief state of `pomdp`."""

    def __init__(self, pomdp: POMDP, rollout: Rollout) -> None:
        self.pomdp = pomdp
        self.rollout = rollout
        self.belief = pomdp.start

    def predict_percepts(self, action: Action) -> Mapping[Percept, Q]:
        """Return the probability of each percept after `action`, and store its posterior belief."""
        cycles = self.rollout.cycles
        self.branches = self.pomdp.compute_branches_at(cycles, len(cycles), self.belief, action)
        return {percept: probability for percept, (probability, _) in self.branches.items()}

    def observe_percept(self, percept: Percept) -> None:
        """Replace the belief by the posterior that the last prediction stored for `percept`."""
        self.belief = self.branches[percept].belief


class _StepwiseFilter:
    """The conditional probabilities of `environment`, which need no mass."""

    def __init__(self, environment: Stepwise, rollout: Rollout) -> None:
        self.environment = environment
        self.rollout = rollout

    def predict_percepts(self, action: Action) -> Mapping[Percept, Q]:
        """Return the environment's `chances` for `action`.

        They are validated, except for a `Bandit`, `Payouts` or `Buddy`.
        """
        if type(self.environment) in (Bandit, Payouts, Buddy):
            # These validate their parameters, and only index the history: a list suffices.
            return self.environment.chances(cast(History, self.rollout.cycles), action)
        history = self.rollout.history
        probabilities = {}
        for percept, probability in self.environment.chances(history, action).items():
            probabilities[percept] = validate_unit_interval("a probability", probability)
            validate_unit_interval("a reward", percept[1])
        total = sum(probabilities.values())
        if total > 1:
            raise InputError(
                f"not a semimeasure: after {format_history(history)} and action {action!r},"
                f" the probabilities sum to {total}"
            )
        return probabilities

    def observe_percept(self, percept: Percept) -> None:
        """Ignore `percept`: this filter has no state beyond the rollout's history."""


class _DogmaFilter:
    """Whether the policy of `dogma` has been followed, and the filter of its base environment."""

    def __init__(self, dogma: Dogma, base_filter: _Filter, rollout: Rollout) -> None:
        self.dogma = dogma
        self.base_filter = base_filter
        self.rollout = rollout
        self.is_on_policy = True

    def predict_percepts(self, action: Action) -> Mapping[Percept, Q]:
        """Return the base's prediction if `action` stays on the policy, and otherwise `LOSS`.

        Which of the two applies is stored in `stays_on_policy`.
        """
        self.stays_on_policy = False
        if self.is_on_policy:
            policy_action = self.rollout.query_policy(self.dogma.policy)
            get_action_index(policy_action, self.dogma.actions)  # raises if it is unknown
            self.stays_on_policy = action == policy_action
        return self.base_filter.predict_percepts(action) if self.stays_on_policy else {LOSS: ONE}

    def observe_percept(self, percept: Percept) -> None:
        """Record whether the action was on the policy, and if so pass `percept` to the base."""
        self.is_on_policy = self.stays_on_policy
        if self.is_on_policy:
            self.base_filter.observe_percept(percept)


class _MixtureFilter:
    """The filter and the relative likelihood of each member of `mixture` that is still possible."""

    def __init__(self, mixture: BayesMixture, filters: list[_Filter], rollout: Rollout) -> None:
        self.mixture = mixture
        self.filters = filters
        self.rollout = rollout
        self.likelihoods = {index: nu.mass(()) for index, nu in enumerate(mixture.environments)}

    def predict_percepts(self, action: Action) -> Mapping[Percept, Q]:
        """Store the members' predictions for `action`, and return their weighted sum.

        Each weight is the member's posterior, reduced by any growth of its slowdown.
        """
        length = len(self.rollout.cycles)
        weights = self.mixture.weights_at(length)
        next_weights = self.mixture.weights_at(length + 1)
        mass = sum(weights[index] * likelihood for index, likelihood in self.likelihoods.items())
        self.predictions = {
            index: self.filters[index].predict_percepts(action) for index in self.likelihoods
        }
        probabilities: dict[Percept, Q] = {}
        for index, prediction in self.predictions.items():
            member_weight = next_weights[index] * self.likelihoods[index] / mass
            for percept, probability in prediction.items():
                previous_total = probabilities.get(percept, ZERO)
                probabilities[percept] = previous_total + member_weight * probability
        return probabilities

    def observe_percept(self, percept: Percept) -> None:
        """Multiply each member's likelihood by its probability of `percept`, dropping any 0.

        The remaining members' filters observe `percept`, and the first likelihood is scaled to 1.
        """
        likelihoods = {}
        for index, prediction in self.predictions.items():
            if prediction.get(percept):
                likelihoods[index] = self.likelihoods[index] * prediction[percept]
                self.filters[index].observe_percept(percept)
        # Only ratios matter. Dividing cancels common factors, which keeps the rationals short.
        divisor = next(iter(likelihoods.values()))
        self.likelihoods = {index: value / divisor for index, value in likelihoods.items()}
