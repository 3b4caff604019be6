"""nltk's trigram models, trained on the characters of a short text.

    speedcheck check nltk_ngrams.py:make_witten_bell_predictor --as predictor \\
        --alphabet nltk_ngrams.py:SYMBOLS

Laplace and Witten-Bell pass. Stupid Backoff is refuted: its scores are not normalised.
"""

from nltk.lm import Laplace, StupidBackoff, WittenBellInterpolated
from nltk.lm.preprocessing import padded_everygram_pipeline

ORDER = 3
WORDS = ["banana", "bandana", "cabana", "abacab", "canada", "dab", "cad", "nab"]
# nltk's distributions cover the two padding symbols and the label of unknown symbols too.
SYMBOLS = [*sorted(set("".join(WORDS))), "<s>", "</s>", "<UNK>"]


def make_predictor(model):
    """Train `model` on `WORDS`, and return a function from a history to its scores of `SYMBOLS`."""
    model.fit(*padded_everygram_pipeline(ORDER, WORDS))

    def predict(history):
        context = (("<s>",) * (ORDER - 1) + history)[1 - ORDER :]
        return [model.score(symbol, context) for symbol in SYMBOLS]

    return predict


def make_laplace_predictor():
    """Return a trigram predictor with add-one smoothing."""
    return make_predictor(Laplace(ORDER))


def make_witten_bell_predictor():
    """Return a trigram predictor with Witten-Bell interpolation."""
    return make_predictor(WittenBellInterpolated(ORDER))


def make_stupid_backoff_predictor():
    """Return a trigram predictor with Stupid Backoff."""
    return make_predictor(StupidBackoff(order=ORDER))
