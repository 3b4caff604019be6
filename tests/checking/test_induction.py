"""`Induct`, `Deduce` and lemmas prove true statements, and pass nothing else."""

from functools import cache

import pytest

from speedcheck.checking import (
    Choice,
    Deduce,
    Induct,
    Int,
    Integers,
    NearMiss,
    Real,
    Setting,
    Tree,
    Verdict,
    check,
    claim,
    declare,
    define,
    eq,
    for_all,
    ge,
    given,
    holds,
    le,
    lemma,
    when,
)
from speedcheck.model import InputError, Q, select, two_to

INTEGER_INDUCTION = Induct("every n", Integers("n"), n=Int())


@define(Int())
def compute_triangular_number(n):
    """Return 1 + 2 + … + `n`, by recursion."""
    return select(n <= 0, 0, compute_triangular_number(n - 1) + n)


def state_closed_form(n, offset=0):
    """State that 1 + … + n = n(n + 1)/2. A nonzero `offset` makes that false."""
    yield given(n >= 0)
    yield eq(2 * compute_triangular_number(n), n * (n + 1) + offset, "closed form")
    yield compute_triangular_number.unfold(n)


def check_statement(statement, route, setting=None, **overrides):
    """Return the result of `statement` by `route`, with `overrides` as its near miss.

    Without `overrides`, the near miss is `offset=1`.
    """
    near_miss = NearMiss("a wrong offset", **(overrides or {"offset": 1}))
    claim_decorator = claim("test", "Test", statement="Test.", by=route, near_miss=near_miss)
    return check(claim_decorator(statement), setting)


def assert_undecided(result, text):
    """Assert that `result` and its first check are undecided, with `text` in the reason."""
    assert result.verdict is Verdict.UNDECIDED
    assert result.checks[0].verdict is Verdict.UNDECIDED
    assert text in result.checks[0].reason


def test_induction_over_integers_proves_a_closed_form():
    result = check_statement(state_closed_form, INTEGER_INDUCTION)
    assert result.verdict is Verdict.PROVED
    assert result.mutants[0].outcome.counterexample.label == "base: closed form"


def test_a_near_miss_that_is_also_proved_leaves_the_claim_undecided():
    assert (
        check_statement(state_closed_form, INTEGER_INDUCTION, offset=0).verdict is Verdict.UNDECIDED
    )


def test_a_true_statement_that_is_not_inductive_is_undecided_and_not_refuted():
    def state_weak_invariant(n, offset=0):
        yield holds(compute_triangular_number(n) != 2 + offset, "never 2")
        yield compute_triangular_number.unfold(n)

    assert_undecided(check_statement(state_weak_invariant, INTEGER_INDUCTION), "step: never 2")


def test_a_statement_that_fails_only_at_a_large_n_is_not_proved():
    def state_bound(n, offset=0):
        yield le(n, 10**9 + offset)

    assert_undecided(check_statement(state_bound, INTEGER_INDUCTION), "n = 1000000001")


@pytest.mark.parametrize(
    "tree",
    [
        Tree(is_leaf=lambda: False, children=lambda: [{}], height=lambda n: n),
        Tree(is_leaf=lambda: False, children=lambda n: [{"n": n - 1}], height=lambda n: n),
        Tree(is_leaf=lambda: False, children=lambda n: [{"n": n + 1}], height=lambda n: (0, -n)),
    ],
)
def test_a_tree_that_is_not_well_founded_proves_no_false_statement(tree):
    @declare(Int())
    def get_constant(value):
        pass

    def state_falsehood(n, offset=0):
        yield eq(get_constant(), offset)

    assert_undecided(check_statement(state_falsehood, Induct("all", tree, n=Int())), "step")


def test_a_real_height_is_rejected():
    tree = Tree(is_leaf=lambda x: x <= 0, children=lambda x: [{"x": x / 2}], height=lambda x: x)

    def state_falsehood(x, offset=0):
        yield le(x, offset)

    result = check_statement(state_falsehood, Induct("all", tree, x=Real()))
    assert_undecided(result, "height expects the sort Int")


def test_induction_over_a_binary_tree_proves_the_kraft_inequality():
    @declare(Int())
    def get_height(value, node):
        yield value >= 0

    @declare(Int())
    def get_child(value, node, bit):
        yield (get_height(node) == 0) | (get_height(value) < get_height(node))

    @define(Real())
    def get_mass(node):
        return select(
            get_height(node) == 0,
            Q(1),
            (get_mass(get_child(node, 0)) + get_mass(get_child(node, 1))) / 2,
        )

    def state_kraft(node, offset=0):
        yield le(get_mass(node) + offset, 1)
        yield get_mass.unfold(node)

    tree = Tree(
        is_leaf=lambda node: get_height(node) == 0,
        children=lambda node: [{"node": get_child(node, bit)} for bit in (0, 1)],
        height=lambda node: get_height(node),
    )
    assert check_statement(state_kraft, Induct("all", tree, node=Int())).verdict is Verdict.PROVED


@pytest.mark.parametrize(
    ("premise", "guard", "subject"),
    [
        (lambda n: n >= 1, lambda n: True, "the base"),
        (lambda n: n == 0, lambda n: True, "the step"),
        (lambda n: n >= 0, lambda n: n < 0, "conclusion 1"),
    ],
)
def test_unsatisfiable_premises_are_reported(premise, guard, subject):
    def state_bound(n, offset=0):
        yield given(premise(n))
        yield when(guard(n), ge(n, offset))

    assert_undecided(
        check_statement(state_bound, INTEGER_INDUCTION), f"vacuous: the premises of {subject}"
    )


def make_corollary(used_lemma, **arguments):
    """Return a statement whose proof uses `used_lemma` at n, updated with `arguments`."""

    def state_corollary(n, offset=0):
        yield given(n >= 1)
        yield ge(compute_triangular_number(n), 1 + offset)
        yield used_lemma.use(**({"n": n} | arguments))

    return state_corollary


def test_a_lemma_is_proved_once_and_its_queries_are_exported_with_each_use():
    closed_form = lemma(INTEGER_INDUCTION)(state_closed_form)
    setting = Setting(smt2=True)
    route = Deduce("every n", n=Int())
    results = [check_statement(make_corollary(closed_form), route, setting) for _ in range(2)]
    assert [result.verdict for result in results] == [Verdict.PROVED] * 2
    first_queries, second_queries = (result.checks[0].queries for result in results)
    assert [query.z3 for query in first_queries].count("unsat") == 3
    assert first_queries[-1] is second_queries[-1]


def test_cvc5_confirms_every_query():
    result = check_statement(state_closed_form, INTEGER_INDUCTION, Setting(recheck=True))
    assert len(result.checks[0].queries) == 4
    assert all(query.is_confirmed for outcome in result.outcomes for query in outcome.queries)


def test_a_proof_that_uses_an_unproved_lemma_is_undecided():
    unproved_lemma = lemma(Deduce("every n", n=Int()))(state_closed_form)
    result = check_statement(make_corollary(unproved_lemma), Deduce("every n", n=Int()))
    assert_undecided(result, "the lemma state_closed_form fails")


def test_a_proof_that_uses_circular_lemmas_is_undecided():
    @lemma(Deduce("every n", n=Int()))
    def state_first_lemma(n):
        yield ge(compute_triangular_number(n), 1)
        yield state_second_lemma.use(n)

    @lemma(Deduce("every n", n=Int()))
    def state_second_lemma(n):
        yield ge(compute_triangular_number(n), 1)
        yield state_first_lemma.use(n)

    result = check_statement(make_corollary(state_first_lemma), Deduce("every n", n=Int()))
    assert_undecided(
        result, "circular: state_first_lemma uses state_second_lemma uses state_first_lemma"
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"offset": 2}, "takes the arguments n"), ({"n": Q(1, 2)}, "expects the sort Int")],
)
def test_a_lemma_cannot_be_used_outside_its_templates(arguments, message):
    corollary = make_corollary(lemma(INTEGER_INDUCTION)(state_closed_form), **arguments)
    assert_undecided(check_statement(corollary, Deduce("every n", n=Int())), message)


def test_a_lemma_conclusion_is_not_assumed_where_its_premise_is_false():
    closed_form = lemma(INTEGER_INDUCTION)(state_closed_form)

    def state_for_negative_n(n, offset=0):
        yield eq(2 * compute_triangular_number(n), n * (n + 1) + offset)
        yield closed_form.use(n)

    assert_undecided(check_statement(state_for_negative_n, Deduce("all", n=Int())), "n = -")


def test_each_option_of_a_choice_is_an_obligation():
    def state_sign(x, sign, offset=0):
        yield given(x >= 0)
        yield ge(sign * x, offset)

    result = check_statement(state_sign, Deduce("all", x=Real(), sign=Choice(1, -1)))
    assert_undecided(result, "sign = -1")


def test_a_symbol_that_is_cached_across_options_is_rejected():
    @declare(Int())
    def get_exponent(value):
        pass

    get_cached_power = cache(lambda: two_to(get_exponent()))

    def state_equal_powers(n, option, offset=0):
        power = two_to(n) if option == "argument" else get_cached_power()
        yield eq(power + offset, get_cached_power())

    route = Deduce("all", n=Int(), option=Choice("constant", "argument"))
    assert_undecided(check_statement(state_equal_powers, route), "do not cache or store symbols")


def test_a_universal_predicate_is_generalized_only_from_its_witness():
    @declare(Real())
    def get_weight(value, index):
        pass

    @for_all("index")
    def is_lower_bound(bound, index):
        return get_weight(index) >= bound

    def state_monotonicity(bound, offset=0, is_at_witness=True):
        yield given(is_lower_bound(bound))
        yield holds(is_lower_bound(bound - 1 + 2 * offset), "a smaller bound")
        yield is_lower_bound.generalize(bound - 1 + 2 * offset)
        [index] = is_lower_bound.get_witness(bound - 1 + 2 * offset) if is_at_witness else [0]
        yield is_lower_bound.instantiate(bound, index)

    route = Deduce("all", bound=Int())
    assert check_statement(state_monotonicity, route).verdict is Verdict.PROVED
    route = Deduce("all", bound=Int(), is_at_witness=False)
    assert_undecided(check_statement(state_monotonicity, route), "a smaller bound")


def test_a_conclusion_after_a_hint_is_an_error():
    def state_late_conclusion(n, offset=0):
        yield compute_triangular_number.unfold(n)
        yield ge(n, offset)

    assert_undecided(check_statement(state_late_conclusion, INTEGER_INDUCTION), "hints after")


def test_calling_a_definition_outside_a_proof_raises_input_error():
    with pytest.raises(InputError, match="only under Deduce or Induct"):
        compute_triangular_number(3)


def test_a_failed_obligation_does_not_confirm_an_erratum():
    near_miss = NearMiss("a wrong offset", offset=1)
    claim_decorator = claim(
        "test", "Test", statement="Test.", by=INTEGER_INDUCTION, near_miss=near_miss
    )
    closed_form = claim_decorator(state_closed_form)
    route = Deduce("every n", n=Int())
    closed_form.erratum("false", "True", printed="", repair="", by=route)(state_closed_form)
    [erratum] = check(closed_form).errata
    assert not erratum.confirmed
