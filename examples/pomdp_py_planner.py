"""pomdp-py's value iteration. Try `speedcheck check pomdp_py_planner.py:plan --as planner`."""

import pomdp_py

from speedcheck.testing.problems import arrays


def create_subclass(base, **members):
    """Return a subclass of `base` with the attributes `members`."""
    return type(base.__name__, (base,), members)


def plan(environment, history, horizon):
    """Return the action that pomdp-py's value iteration selects after `history`, for `horizon`."""
    belief, T, O, R = (table.tolist() for table in arrays(environment, history))
    indices = {pomdp_py.SimpleAction(str(index)): index for index in range(len(T))}
    transition_model = create_subclass(
        pomdp_py.TransitionModel, probability=lambda _, t, s, action: T[indices[action]][s][t]
    )
    observation_model = create_subclass(
        pomdp_py.ObservationModel, probability=lambda _, o, t, action: O[indices[action]][t][o]
    )
    reward_model = create_subclass(
        pomdp_py.RewardModel, sample=lambda _, s, action, t: R[indices[action]][s][t]
    )
    agent_class = create_subclass(
        pomdp_py.Agent,
        all_states=range(len(belief)),
        all_actions=list(indices),
        all_observations=range(len(environment.observations)),
    )
    histogram = pomdp_py.Histogram(dict(enumerate(belief)))
    agent = agent_class(histogram, None, transition_model(), observation_model(), reward_model())
    action = pomdp_py.ValueIteration(horizon, float(environment.discount)).plan(agent)
    return environment.actions[indices[action]]
