"""The declared interface of the model: abstract methods, keyword-only options and value types."""

import dataclasses
import inspect
import pkgutil
from importlib import import_module

import pytest

from speedcheck import model
from speedcheck.model import agents, approximation, fast, interval, logarithms, prediction
from speedcheck.model.agents.caches import PrefixStateCache
from speedcheck.model.cursors import Cursor
from speedcheck.model.machines.dependencies import MachineDependencies

MODULES = [
    import_module(module.name)
    for module in pkgutil.walk_packages(model.__path__, "speedcheck.model.")
]
CLASSES = {
    member
    for module in MODULES
    for member in vars(module).values()
    if isinstance(member, type) and member.__module__ == module.__name__
}


def test_every_dataclass_of_the_model_is_frozen():
    dataclass_types = set(filter(dataclasses.is_dataclass, CLASSES))
    assert model.Fast in dataclass_types
    assert [cls for cls in dataclass_types if not cls.__dataclass_params__.frozen] == []


@pytest.mark.parametrize(
    ("base", "method_names"),
    [
        (model.Prior, {"weight", "tail"}),
        (Cursor, {"compute_conditionals", "compute_odds", "consume_bit"}),
        (prediction.Measure, {"predict"}),
        (agents.Discount, {"weight", "tail"}),
        (prediction.CTW.__base__, {"_predict_symbols"}),
        (agents.Power.__base__, {"weight", "_compute_expansion_terms"}),
        (agents.Stepwise, {"chances"}),
        (agents.Value, {"gain"}),
    ],
)
def test_subclass_must_define_the_abstract_methods(base, method_names):
    with pytest.raises(TypeError, match="abstract") as raised:
        type("Incomplete", (base,), {})()
    assert all(repr(name) in str(raised.value) for name in method_names)


@pytest.mark.parametrize(
    ("function", "positional_count"),
    [
        (model.assemble, 1),
        (model.disassemble, 1),
        (model.Fast, 3),
        (approximation.approximations, 4),
        (approximation.approximate, 4),
        (agents.interact, 3),
        (agents.value_bounds, 4),
        (PrefixStateCache, 2),
        (fast.fold_programs, 5),
        (MachineDependencies._make_namespace_watches, 1),
        (interval.format_decimal, 1),
        (interval._format_endpoint, 3),
        (interval._round_to_decimal, 2),
        (logarithms.evaluate_rounded, 3),
        (logarithms._bound_monomial, 2),
    ],
)
def test_options_are_keyword_only(function, positional_count):
    with pytest.raises(TypeError, match="too many positional arguments"):
        inspect.signature(function).bind(*[None] * (positional_count + 1))


@pytest.mark.parametrize(
    "text",
    [
        "BitTape()",
        "MixedBitTape()",
        "Compiled(TuringMachine.parse('1RA 1LH'))",
        "Decoder(KT())",
        "Dispatch({'0': BitTape()})",
        "WithActions(MixedBitTape(), '01')",
        "TableSemimeasure({'': 1})",
        "Mixture([KT()], [1])",
        "Normalised(KT())",
        "Bernoulli('1/3')",
        "Markov([0, 1])",
        "Noisy(Pi(), '1/3')",
        "Deterministic(Periodic('01'))",
        "Sequential(len)",
        "Adversary(KT())",
        "Lambda(KT(), Loss([[0, 1], [2, 0]]))",
        "Laplace(alphabet=3)",
        "Always(0)",
        "Ahead(2)",
        "Geometric('1/2')",
        "Power(1)",
        "TotalValue(2)",
        "IterativeValue(2)",
        "RecursiveValue(lifetime(2))",
        "Agent(coin, TotalValue(2), min)",
        "Responding([0], divmod)",
        "MachineEnvironment('kt', 4)",
    ],
)
def test_instances_with_equal_arguments_are_equal_and_hash_equally(text):
    namespace = {
        name: getattr(package, name)
        for package in (model, prediction, agents)
        for name in package.__all__
    }
    assert len({eval(text, namespace), eval(text, namespace)}) == 1


def test_speed_mixtures_with_different_slowdowns_differ():
    assert agents.SpeedMixture([agents.coin], slowdowns=[abs]) != agents.SpeedMixture([agents.coin])


@pytest.mark.parametrize(
    ("instance", "field_names"),
    [
        (prediction.Deterministic(prediction.Pi()), ["sequence"]),
        (model.SKt(model.Fast(model.BitTape(), 1)), ["found"]),
        (model.TuringMachine.parse("1RA 1LH"), ["table"]),
    ],
)
def test_derived_fields_are_neither_arguments_nor_shown(instance, field_names):
    fields = dataclasses.fields(instance)
    assert [field.name for field in fields if field.init or field.repr] == field_names


def test_static_constructors_can_be_called_on_an_instance():
    machine = model.TuringMachine.parse("1RA 1LH")
    assert machine.parse("1RA 1LH") == machine
    assert model.Interval(0, 1).of(2) == 2


def test_searches_are_compared_by_identity():
    assert model.Fast(model.BitTape(), 1) != model.Fast(model.BitTape(), 1)
