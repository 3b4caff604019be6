"""A false claim whose saved case holds one instance of each kind of model object."""

from speedcheck import model
from speedcheck.checking import Examples, NearMiss, claim, eq
from speedcheck.model import Q, agents, approximation, prediction
from speedcheck.model.pomdp import POMDP


def build_objects():
    machine = model.TableMachine({"0": [("0", 1)], "00": [("1", 3)]}, halts=["00"])
    search = model.Fast(machine, None)
    turing = model.TuringMachine.parse("1RB 1LB 1LA 1RH")
    bernoulli = prediction.Bernoulli("1/3")
    periodic = prediction.Periodic("01", "1")
    percepts = (agents.Percept(0, Q(0)), agents.Percept(1, Q(1)))
    table = agents.TableEnvironment({"": 1, "0:1": Q(1, 2)}, (0, 1), percepts)
    bandit = agents.Bandit([Q(1, 4), Q(3, 4)])
    discount = agents.Geometric("1/2")
    row = ((0, Q(1)),)
    return [
        *(None, True, 7, "01", Q(2, 3), [1], (2,), frozenset({3}), {"key": Q(1, 2)}),
        *(model.SKt, model.log2, model.Interval(Q(1, 3), Q(1, 2))),
        *(machine, turing, model.BitTape(), model.MixedBitTape(), model.Compiled(turing)),
        *(model.Decoder(bernoulli), model.Dispatch({"0": machine, "1": model.BitTape()})),
        model.WithActions(model.MixedBitTape(), "01"),
        model.Read(model.Step(0, "1"), model.Step(1)),
        *(search, model.M(search), model.SFast(search), model.SKt(search)),
        *(model.Computation("0", "0", 1), model.Complexity("0", 1, True)),
        model.TableSemimeasure({"": 1, "0": Q(1, 2)}),
        *(model.Mixture([bernoulli], [Q(1, 2)]), model.Normalised(bernoulli)),
        approximation.Approximated(model.BitTape(), model.SFast, Q(1, 2), 10),
        *(bernoulli, periodic, prediction.Pi(), prediction.Adversary(bernoulli)),
        *(prediction.KT(), prediction.Laplace(), prediction.CTW(2)),
        *(prediction.Markov((Q(1, 3), Q(1, 2))), prediction.Noisy(periodic, Q(3, 4))),
        *(prediction.Deterministic(periodic), prediction.Lambda(bernoulli)),
        *(table, bandit, agents.Payouts([Q(1, 4), Q(3, 4)]), agents.Buddy((), (1,))),
        agents.BayesMixture([table, bandit], [Q(1, 2), Q(1, 4)]),
        agents.SpeedMixture([bandit], [Q(1)], [agents.Polynomial(2)]),
        agents.MachineEnvironment("kt", 6),
        *(agents.Always(0), agents.TablePolicy({"": 1}, 0), agents.Dogma(bandit, agents.Always(0))),
        *(discount, agents.Finite([1, Q(1, 2)]), agents.Power(2), agents.NearHarmonic(2)),
        *(agents.TotalValue(agents.Ahead(2)), agents.IterativeValue(2)),
        *(agents.RecursiveValue(discount, 2), agents.DiscountedIterativeValue(discount, 2)),
        agents.Masked(bandit, (1, 0)),
        agents.Episode(((0, percepts[0]),), False),
        POMDP(("wait",), ("nothing",), row, ((row,),), ((row,),), ((Q(1),),)),
    ]


@claim(
    "mine.objects",
    "Saved objects",
    statement="No saved object equals the same object, newly built.",
    by=Examples("one list", objects=[build_objects()]),
    near_miss=NearMiss("exactly one does", expected_count=1),
)
def count_equal_objects(objects, expected_count=0):
    pairs = zip(objects, build_objects(), strict=True)
    yield eq(sum(repr(saved) == repr(built) for saved, built in pairs), expected_count)
