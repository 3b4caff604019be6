"""Recording of the calls that the model makes, for tests of how much work it does."""


def record_calls(monkeypatch, owner, name):
    """Wrap the attribute `name` of `owner`, and return the list that receives the positional
    arguments of each call.
    """
    calls = []
    function = getattr(owner, name)

    def record_call(*arguments, **keywords):
        calls.append(arguments)
        return function(*arguments, **keywords)

    monkeypatch.setattr(owner, name, record_call)
    return calls
