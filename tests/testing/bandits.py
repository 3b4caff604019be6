"""A correct environment that uses floats and nothing from the model."""


class FloatBandit:
    """Two arms in floats, with periodic win probabilities and plain tuples for percepts."""

    actions = "left", "right"
    base_probabilities = frozendict(left=0.1, right=0.6)
    drift = 0.05
    period = 3

    def percepts(self, history, action):
        """Return the losing and the winning percept, after any `history` and `action`."""
        return [("lose", 0.0), ("win", 1.0)]

    def mass(self, history):
        """Return the probability of the rewards in `history`, given its actions."""
        mass = 1.0
        for step, (action, (_, reward)) in enumerate(history):
            win_probability = self.base_probabilities[action] + self.drift * (step % self.period)
            mass *= win_probability if reward else 1 - win_probability
        return mass
