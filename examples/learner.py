"""A model and an environment for `speedcheck simulate`."""

from collections import Counter

from speedcheck.model.agents import LOSS, WIN, Responding


class FrequencyModel:
    """Laplace's rule for one-bit percepts, given the previous action and the current one."""

    def __init__(self):
        self.counts = Counter()
        self.previous_action = None
        self.simulated_keys = []

    def predict(self, action):
        """Return the probability that the percept after `action` is 1."""
        zero_count, one_count = (self.counts[self.previous_action, action, bit] for bit in (0, 1))
        return (one_count + 1) / (zero_count + one_count + 2)

    def update(self, action, bit, simulated):
        """Count `bit` after `action`, and record the update for `undo` if it is `simulated`."""
        key = (self.previous_action, action, bit)
        self.counts[key] += 1
        self.previous_action = action
        if simulated:
            self.simulated_keys.append(key)

    def undo(self):
        """Revert the most recent simulated update."""
        key = self.simulated_keys.pop()
        self.counts[key] -= 1
        self.previous_action = key[0]


def reward_changed_action(history, action):
    """Return a point mass on `WIN` if `action` differs from the previous one, or on `LOSS`."""
    has_changed = bool(history) and history[-1][0] != action
    return {WIN if has_changed else LOSS: 1}


alternation = Responding(("left", "right"), reward_changed_action)
