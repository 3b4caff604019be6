"""distilgpt2 over its whole vocabulary. It needs PyTorch and transformers 5.27 or later.

    python distilgpt2.py [float32|bfloat16] [dropout|unshifted|stale-cache]

The second argument injects a fault, which a law then refutes.
"""

import sys
from functools import cache

VOCABULARY_SIZE = 50_257
START_TOKEN = 50_256


@cache
def load_network(dtype, has_dropout):
    """Return distilgpt2 with weights of type `dtype`, in training mode if `has_dropout`."""
    from transformers import AutoModelForCausalLM

    network = AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2", dtype=dtype)
    for name, weight in network.named_parameters():
        if ".h." in name and weight.ndim == 2:
            # Without bfloat16 instructions, a CPU multiplies column-major weights much faster.
            weight.data = weight.data.T.contiguous().T
    return network.requires_grad_(False).train(has_dropout)


class LanguageModel:
    """The full pass, and the same network one token at a time with its key-value cache."""

    def __init__(self, dtype="float32", fault=None):
        self.dtype = dtype
        self.fault = fault

    def run_network(self, tokens, **keywords):
        """Return the network's output for the batch `tokens`."""
        import torch

        network = load_network(self.dtype, self.fault == "dropout")
        return network(torch.as_tensor(tokens), **keywords)

    def __call__(self, tokens):
        """Return logits for `tokens`, shaped batch × time × vocabulary. Row t predicts token t."""
        if self.fault != "unshifted":
            tokens = [[START_TOKEN, *row[:-1]] for row in tokens.tolist()]
        return self.run_network(tokens, use_cache=False).logits

    def step(self, key_value_cache, token):
        """Return the logits after `token`, and the updated `key_value_cache`.

        Both arguments are None in the first call. The fault "stale-cache" returns the old cache.
        """
        output = self.run_network(
            [[START_TOKEN if token is None else token]], cache=key_value_cache
        )
        return output.logits, key_value_cache if self.fault == "stale-cache" else output.cache


if __name__ == "__main__":
    from speedcheck.testing import check_predictor

    model = LanguageModel(*sys.argv[1:])
    report = check_predictor(
        model,
        alphabet=VOCABULARY_SIZE,
        form="batch",
        returns="logit",
        incremental=model.step,
        max_length=32,
        token_budget=1500,
    )
    print(report)
    sys.exit(0 if report else 1)
