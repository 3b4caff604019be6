"""Pin the released public interface. The fixtures in data/released were written by commit 95cd849.

Additions pass. Removing or renaming anything that the released docs show fails.
"""

import inspect
import json
import shutil
from importlib import import_module
from pathlib import Path

import pytest

from speedcheck import claims, testing
from speedcheck.checking import check
from speedcheck.formats.pomdp import load_pomdp
from speedcheck.model import BitTape
from speedcheck.model.agents import Bandit
from speedcheck.model.prediction import KT

DATA_DIRECTORY = Path(__file__).parent / "data"
RELEASED_DIRECTORY = DATA_DIRECTORY / "released"
EXAMPLES_DIRECTORY = Path(__file__).parent.parent / "examples"

COMMON_LAW_OPTIONS = {"seed": 1, "budget": 1000, "expected_failures": {}}
SEQUENCE_LAW_OPTIONS = {
    "tolerance": 1e-6,
    "exhaustive": 2,
    "max_length": 4,
    "returns": "probability",
    "reference": KT(),
    "members": [KT()],
    "weights": [1],
}
# For each kind: a subject, the documented options, and the documented law names.
RELEASED_LAWS = {
    "measure": (KT(), SEQUENCE_LAW_OPTIONS, "range total additive repeatable order dominance"),
    "semimeasure": (KT(), SEQUENCE_LAW_OPTIONS, "range superadditive repeatable order reference"),
    "predictor": (
        KT().predict,
        SEQUENCE_LAW_OPTIONS | {"form": "history", "joint": KT(), "regret_bound": 1},
        "conditionals repeatable order no-look-ahead chain-rule reference regret",
    ),
    "planner": (
        lambda environment, history, horizon: environment.actions[0],
        {
            "environment": Bandit(["1/4", "3/4"]),
            "horizon": 2,
            "generated": True,
            "discounted": True,
            "tolerance": 0.1,
            "error_rate": 0.1,
        },
        "legal optimal order discounted own-problem seeded",
    ),
    "environment": (
        Bandit(["1/4", "3/4"]),
        {"tolerance": 1e-6, "max_length": 4},
        "range semimeasure chronological listed order",
    ),
    "machine": (
        BitTape(),
        {"exhaustive": 2, "max_length": 4},
        "steps monotone repeatable branching",
    ),
}


def load_fixture(name):
    return json.loads((RELEASED_DIRECTORY / f"{name}.json").read_text("utf-8"))


def resolve_reference(reference):
    module_name, _, qualified_name = reference.partition(":")
    value = import_module(module_name)
    for attribute in qualified_name.split("."):
        value = getattr(value, attribute)
    return value


def assert_accepts_released_calls(function, released_parameters):
    """Entries are `name`, `name?` if optional, `*name`, `keyword:name` or `positional:name`."""
    parameters = dict(inspect.signature(function).parameters)
    parameters.pop("self", None)
    signature = inspect.Signature(list(parameters.values()))
    positional_values, keywords, required_positional, required_keywords = [], {}, [], {}
    for entry in released_parameters:
        kind, _, name = entry.removesuffix("?").rpartition(":")
        if name.startswith("*"):
            assert any(p.kind is p.VAR_POSITIONAL for p in parameters.values())
            continue
        if kind == "keyword":
            keywords[name] = name
        else:
            positional_values.append(name)
        if kind == "":
            assert parameters[name].kind is inspect.Parameter.POSITIONAL_OR_KEYWORD
            assert list(parameters).index(name) == len(positional_values) - 1
        if not entry.endswith("?"):
            if kind == "keyword":
                required_keywords[name] = name
            else:
                required_positional.append(name)
    signature.bind(*positional_values, **keywords)
    signature.bind(*required_positional, **required_keywords)


def collect_key_paths(value, prefix=""):
    if isinstance(value, dict):
        for key, item in value.items():
            yield prefix + key
            yield from collect_key_paths(item, f"{prefix}{key}.")
    elif isinstance(value, list):
        for item in value:
            yield from collect_key_paths(item, prefix)


@pytest.mark.parametrize(("reference", "parameters"), load_fixture("names").items())
def test_documented_name_accepts_released_calls(reference, parameters):
    value = resolve_reference(reference)
    if parameters is not None:
        assert_accepts_released_calls(value, parameters)


def test_pomdp_has_documented_attributes():
    tiger = load_pomdp(EXAMPLES_DIRECTORY / "tiger.POMDP")
    names = [
        "actions",
        "observations",
        "discount",
        "costs",
        "offset",
        "scale",
        "history",
        "percepts",
        "mass",
    ]
    assert [name for name in names if not hasattr(tiger, name)] == []


def test_claim_ids_and_aliases_select_their_claims():
    for claim_id, aliases in load_fixture("claim_ids").items():
        for name in claim_id, *aliases:
            selected = claims.select([name])
            assert any(name in (claim.id, *claim.aliases) for claim in selected), name


@pytest.mark.parametrize("kind", RELEASED_LAWS)
def test_laws_keep_names_and_options(kind):
    subject, options, law_names = RELEASED_LAWS[kind]
    laws = testing.laws(subject, kind, **COMMON_LAW_OPTIONS, **options)
    assert set(law_names.split()) <= {law.name for law in laws}


@pytest.mark.parametrize(("command", "options"), load_fixture("command_options").items())
def test_command_keeps_options(speedcheck, command, options):
    help_tokens = speedcheck(command, "--help").out.replace(",", " ").split()
    assert [option for option in options if option not in help_tokens] == []


@pytest.mark.parametrize(
    ("command", "key_paths"), load_fixture("json_keys").items(), ids=load_fixture("json_keys")
)
def test_command_keeps_json_keys(speedcheck, tmp_path, command, key_paths):
    shutil.copytree(EXAMPLES_DIRECTORY, tmp_path, dirs_exist_ok=True)
    shutil.copy(DATA_DIRECTORY / "refutation-1.json", tmp_path / "saved.json")
    printed = json.loads(speedcheck(*command.split(), "--json").out)
    assert set(key_paths) - set(collect_key_paths(printed)) == set()


def test_saved_model_objects_decode_to_equal_objects(speedcheck):
    source_path = RELEASED_DIRECTORY / "model_objects.py"
    saved_path = RELEASED_DIRECTORY / "model_objects.json"
    replayed = json.loads(speedcheck("replay", saved_path, source_path, "--json").out)
    (claim,) = claims.select([str(source_path)])
    object_count = check(claim).checks[0].counterexample.left
    assert replayed["counterexample"]["left"] == object_count
    assert object_count == load_fixture("model_objects")["fails"]["left"]


@pytest.mark.parametrize("name", load_fixture("builtin_refutations"))
def test_saved_case_of_builtin_claim_replays(speedcheck, tmp_path, name):
    """`verify --machine ... --save` stores a built-in statement's name and argument names."""
    saved_path = tmp_path / "saved.json"
    saved_path.write_text(json.dumps(load_fixture("builtin_refutations")[name]))
    result = speedcheck("replay", saved_path)
    assert (result.status, result.err) == (0, "")
