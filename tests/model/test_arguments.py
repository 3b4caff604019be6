"""The forms that arguments may take, the errors for other forms, and the types of results."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numpy as np
import pytest

from speedcheck import model
from speedcheck.model import BitTape, Fast, InputError, Q, SKt, approximation, prediction
from speedcheck.model.errors import make_unknown_name_error
from speedcheck.model.prediction import CTW, KT, Bernoulli, Lambda, Laplace, total_loss

SEARCH = Fast(BitTape(), 12)
BUSY_BEAVER = model.TuringMachine.parse("1RB 1LB 1LA 1RH")
TABLE = model.TableSemimeasure({"": 1, "0": "1/2", "01": "1/4", "011": "1/8"})
MEASURES = [
    *(KT(), Laplace(), CTW(2), Bernoulli("3/4"), prediction.MU_PI),
    *(prediction.Markov(["1/3", "1/4"]), prediction.Sequential(KT().predict)),
]
BIT_FUNCTIONS = [
    *MEASURES,
    *(measure.predict for measure in MEASURES),
    *(TABLE, SKt(SEARCH), SKt(SEARCH).tail, model.M(SEARCH).tail, model.Normalised(TABLE)),
    *(model.Mixture([TABLE], [1]), model.Mixture([TABLE], [1]).posterior, Lambda(KT())),
    *(model.Decoder(KT()).interval, model.Compiled(BUSY_BEAVER).ones),
    *(prediction.Periodic, approximation.copying),
    lambda x: repr(SKt(SEARCH).bounds(x)),
    lambda x: [complexity(SEARCH, x) for complexity in (model.K, model.Km, model.Kt)],
    lambda x: model.deficit(TABLE, x),
    lambda x: model.conditional(KT(), x, given=x),
    lambda x: model.is_prefix_free([x, "01"]),
    lambda x: model.disassemble(x, steps=10),
    lambda x: model.disassemble("11101", actions=x),
    lambda x: model.WithActions(model.MixedBitTape(), x),
    lambda x: CTW(2, past=x),
    lambda x: total_loss(Lambda(KT()), x),
    lambda x: prediction.step_loss(KT(), Laplace(), x),
    lambda x: prediction.step_divergence(KT(), Laplace(), x),
    lambda x: prediction.step_squared_distance(KT(), Laplace(), x),
    lambda x: approximation.approximate(BitTape(), "S_Kt", x, 0.5, max_phases=3),
]


@pytest.mark.parametrize("function", BIT_FUNCTIONS)
def test_forms_of_bits_give_the_same_result_and_other_values_are_rejected(function):
    array = np.array([0, 1, 1])
    for x in ([0, 1, 1], (0, 1, 1), array, array == 1, ["0", "1", "1"], "0 1 1", "(0, 1, 1)"):
        assert function(x) == function("011")
    for x in (11, {0, 1}, np.eye(2), [0, 2], "012"):
        with pytest.raises(InputError, match="bit"):
            function(x)


def test_lists_of_bits_have_known_probabilities():
    assert KT().predict([0, 1, 1]) == Q(5, 8)
    assert Laplace().predict([0, 1, 1]) == Q(3, 5)
    assert Bernoulli("3/4")([0, 1, 1]) == Q(9, 64)


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (lambda: SKt("0101"), "SKt(Fast(BitTape(), 12))('0101')"),
        (lambda: SKt(BitTape())("0101"), "SKt(Fast(BitTape(), 12))('0101')"),
        (lambda: model.Kt(BitTape(), "0101"), "Kt(Fast(BitTape(), 12), '0101')"),
        (lambda: model.run(BitTape(), ".+]"), "assemble("),
        (lambda: model.assemble([0, 1]), "assemble('.+]')"),
        (lambda: model.prior_named(SKt(SEARCH)), "a class such as SKt"),
        (lambda: model.Compiled("1RB 1LB"), "TuringMachine.parse"),
        (lambda: model.TuringMachine({"A": ("1RB", "1LB")}), "Rule(1, 'R', 'A')"),
        (lambda: model.TableMachine({"0": [("1", 2)]}, halts="01"), "halts=['0']"),
        (lambda: model.TableSemimeasure({"": 1, "0": 0, (0,): 1}), "two keys"),
        (lambda: model.Dispatch([BitTape()]), "{'0': BitTape()"),
        (lambda: model.Mixture(KT(), [1]), "[KT(), Laplace()]"),
        (lambda: model.is_prefix_free("01"), "['0', '10']"),
        (lambda: model.is_measure(KT(alphabet="012"), 2), "has an alphabet"),
        (lambda: model.maximum(3), "maximum([a, b])"),
        (lambda: model.ceil_log2(0), "at least 1"),
        (lambda: Lambda(KT), "the class KT"),
        (lambda: Lambda(KT(), [[0, 1], [1, 0]]), "Loss([[0, 1], [1, 0]])"),
        (lambda: total_loss(KT(), "01"), "Lambda(KT())"),
        (lambda: prediction.Sequential(KT()), "Sequential(KT().predict)"),
        (lambda: prediction.Deterministic(lambda n: "0")("00"), "must return 2 bits"),
        (lambda: KT(alphabet=3)((0, 3)), "3 is not in the alphabet"),
        (lambda: KT(alphabet="aba"), "distinct"),
        (lambda: model.Mixture([KT(alphabet=2), KT(alphabet=3)], [0, 1]), "same alphabet"),
    ],
)
def test_wrong_argument_error_shows_the_cause_or_the_correct_call(call, expected):
    with pytest.raises(InputError) as raised:
        call()
    assert expected in str(raised.value)


def test_prior_can_be_named_by_its_symbol_or_class():
    priors = [model.prior_named(name) for name in ("M", "S_Kt", "S_Fast", SKt)]
    assert priors == [model.M, SKt, model.SFast, SKt]


def test_unknown_name_error_suggests_only_a_similar_name():
    assert "did you mean 'values'" in str(make_unknown_name_error("key", "VALUE", ["values"]))
    assert "did you mean" not in str(make_unknown_name_error("key", "0", ["values"]))


def test_float_is_accepted_only_with_a_short_form():
    assert {model.rational(x) for x in (0.9, np.float64(0.9), np.float32(0.9))} == {Q(9, 10)}
    assert model.rational(2**-70) == model.two_to(np.int64(-70)) == Q(1, 2**70)
    for x in (1 / 3, np.float32(1 / 3), np.float16(1 / 3)):
        with pytest.raises(InputError, match=r"Q\(1, 3\)"):
            model.rational(x)


def test_mixture_of_a_float_function_is_rational():
    assert isinstance(model.Mixture([lambda x: 0.5 ** len(x)], [0.9])("0" * 40), Q)


@pytest.mark.parametrize("format_spec", ["", ".3f", ".2e", ">12", "+.1%", "g"])
def test_rational_formats_as_fraction_does(format_spec):
    assert format(KT()("0110100"), format_spec) == format(Fraction(5, 2048), format_spec)


def test_rational_with_many_digits_can_be_formatted():
    tiny_number = Q(1, 3 * 10**6000)
    assert f"{tiny_number:.2e} {1 + tiny_number:.2e}" == "3.33e-6001 1.00e+00"


@pytest.mark.parametrize(
    "value",
    [
        *(
            TABLE,
            BUSY_BEAVER,
            model.TableMachine({"0": [("1", 2)]}),
            model.Dispatch({"0": BitTape()}),
        ),
        *(KT(alphabet=["a", "b"]), CTW(2, [1], alphabet=3)),
    ],
)
def test_copies_are_equal_and_hashable(value):
    assert len({value, copy.deepcopy(value), pickle.loads(pickle.dumps(value))}) == 1


def test_turing_machines_with_different_start_states_differ():
    assert model.TuringMachine(dict(reversed(BUSY_BEAVER.table.items()))) != BUSY_BEAVER


def test_state_with_a_long_tape_can_be_printed_and_pickled():
    state = model.run(BitTape(), model.assemble("+>]"), steps=15_000).state
    assert len(state.tape) > 4_000
    assert repr(pickle.loads(pickle.dumps(state))) == repr(state)


def test_shared_ctw_gives_the_same_results_on_threads():
    histories = [prediction.Pi()(length) for length in range(60)]
    with ThreadPoolExecutor(4) as executor:
        actual = list(executor.map(CTW(3).predict, histories))
    assert actual == [CTW(3).predict(x) for x in histories]


def test_deepest_ctw_does_not_exceed_the_recursion_limit():
    ctw = CTW(400)
    assert ctw("0" * 50) == KT()("0" * 50)
    assert copy.deepcopy(ctw) == ctw


def test_total_loss_respects_a_subclass_override():
    class AlwaysOne(KT):
        def __call__(self, x):
            return Q(0 if "0" in x else 1)

    assert total_loss(Lambda(AlwaysOne()), "111") == 0


def test_estimators_accept_a_language_model_vocabulary():
    for mu in (KT(alphabet=50_257), Laplace(alphabet=50_257), CTW(2, alphabet=50_257)):
        vector = mu.predict(np.array([50_256, 7, 7]))
        assert len(vector) == 50_257
        assert vector[7] > vector[50_256] > vector[0]
        assert vector[7] + vector[50_256] + 50_255 * vector[0] == 1


def test_short_rational_formats_more_than_a_thousand_exact_digits():
    assert format(Q(1, 7), ".1100e") == format(Fraction(1, 7), ".1100e")


def test_long_rational_formats_in_fixed_point_without_rounding_twice():
    assert format(Q(10**4000 + 1), ".0f") == str(10**4000 + 1)
