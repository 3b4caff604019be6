"""A reference machine of one's own. Try `speedcheck verify --machine machine.py:Repeater`."""

from speedcheck.model import Read, Step


class Repeater:
    """Reads and prints a bit, then reads whether to continue (1) or repeat its output (0)."""

    def start(self):
        """Return the initial state: the mode, and the bits that have been read for printing."""
        return "read", ""

    def step(self, state):
        """Return the `Step` or the `Read` that follows `state`."""
        match state:
            case "read", word:
                return Read(Step(("print", word + "0")), Step(("print", word + "1")))
            case "print", word:
                return Step(("choose", word), prints=word[-1])
            case "choose", word:
                return Read(Step(("loop", word)), Step(("read", word)))
            case "loop", word:
                return Step(("loop", word[1:] + word[0]), prints=word[0])
