"""Examples and errors of the .POMDP parser."""

import re
import subprocess
import sys

import pytest

from speedcheck.engine.planning import plan
from speedcheck.formats.pomdp import load_pomdp, parse_pomdp, parser
from speedcheck.model.errors import InputError
from speedcheck.model.exact import Q
from tests.formats.pomdp_helpers import (
    PREAMBLE,
    TABLES,
    THIRD,
    TIGER_TEXT,
    make_dense_row,
    tabulate_payoffs,
)

MDP_PREAMBLE = "discount: 0.5 values: reward states: x y actions: go stay\n"


@pytest.mark.parametrize(
    ("start", "expected_belief"),
    [
        ("", [THIRD] * 3),
        ("start: uniform", [THIRD] * 3),
        ("start: 0.25 0 0.75", [0.25, 0, 0.75]),
        ("start:\n0 1 0", [0, 1, 0]),
        ("start: 0.333333 0.333333 0.333333", [THIRD] * 3),
        ("start: z", [0, 0, 1]),
        ("start: 1", [0, 1, 0]),
        ("start: x z", [0.5, 0, 0.5]),
        ("start include: x 2 x", [0.5, 0, 0.5]),
        ("start include: *", [THIRD] * 3),
        ("start exclude : 0", [0, 0.5, 0.5]),
    ],
)
def test_start_forms_give_expected_belief_and_reset_row(start, expected_belief):
    pomdp = parse_pomdp(f"{PREAMBLE}{start}\n{TABLES}T: go : y reset")
    assert make_dense_row(pomdp.start) == make_dense_row(pomdp.transitions[0][1]) == expected_belief


@pytest.mark.parametrize("start", ["0", "1", "1.0"])
def test_start_of_single_state_is_index_or_probability(start):
    pomdp = parse_pomdp(f"{PREAMBLE.replace('x y z', '1')}start: {start} {TABLES}")
    assert pomdp.start == ((0, 1),)


@pytest.mark.parametrize(
    "entries",
    [
        "T: go\n0 1 0\n0 .5 .5\n0 0 1",
        "T: go : * : * : 0 T: go : x : y : 1 T: go : y 0 .5 .5 T: go : z : z : 1.0",
        "T: 0 0 1 0 0 5e-1 +0.05E1 0 0 1.",
        "T: go identity T: go : x 0 1 0 T: go : 1 0 1/2 1/2",
        "T:go:*:* 0 T:go:x:y 1 T:go:y:* 0.5 T:go:y:x 0 T:go:z:z 1",
        "T: go : z : x 1 T: * : * : * 0.5 T: * : * : x 0 T: * : x 0 1 0 T: * : z 0 0 1",
    ],
)
def test_transition_forms_are_equivalent(entries):
    rows = parse_pomdp(PREAMBLE + TABLES + entries).transitions[0]
    assert [make_dense_row(row) for row in rows] == [[0, 1, 0], [0, 0.5, 0.5], [0, 0, 1]]


@pytest.mark.parametrize(
    "entries",
    [
        "O: stay 1 0 0.5 0.5 0 1",
        "O: stay : * 0 1 O: stay : x 1 0 O: stay : y uniform",
        "O: stay : * : lit 1 O: 1 : * : 0 0 O: * : y : * 0.5 O: 1 : 0 : 0 1 O: 1 : 0 : lit 0",
    ],
)
def test_observation_forms_are_equivalent(entries):
    rows = parse_pomdp(PREAMBLE + TABLES + entries).emissions[1]
    assert [make_dense_row(row, 2) for row in rows] == [[1, 0], [0.5, 0.5], [0, 1]]


@pytest.mark.parametrize(
    "entries",
    [
        "R: go : y\n0 0\n-0.1 2\n2 2",
        "R: go : y : y : dim : −0.1 R: go : y : y : lit : 2 R: go : y : z 2 2",
        "R: go : y : y –0.1 2 R: go : y : z 2 2",
        "R: go : y : y - 0.1 + 2 R: go : y : z 2 2",
        "R: go : y : * : * 2 R: * : * : x : * 0 R: 0:1:1:0 -1e-1",
        "R: go : y : * : lit 2 R: go : y : z : * 2 R: go : y : x 0 0 R: go : y : y : dim -.1",
    ],
)
def test_reward_forms_are_equivalent(entries):
    payoffs = tabulate_payoffs(parse_pomdp(PREAMBLE + TABLES + entries))
    nonzero_payoffs = {key: payoff for key, payoff in payoffs.items() if payoff}
    assert nonzero_payoffs == {
        (0, 1, 1, 0): Q(-1, 10),
        (0, 1, 1, 1): 2,
        (0, 1, 2, 0): 2,
        (0, 1, 2, 1): 2,
    }


def test_keywords_can_be_used_as_names():
    pomdp = parse_pomdp("""observations: o O  actions: r T  states: start R  values: cost
        discount: 1  start: R  T: r identity  T: T : * : start 1  O: * identity
        R: r : R : * : O 3  R: T : R : start : o 4""")
    assert (plan(pomdp, 1).value, plan(pomdp, 1).actions) == (3, ("r",))
    assert (plan(pomdp, 2).value, plan(pomdp, 2).actions) == (4, ("T",))


@pytest.mark.parametrize(
    "content",
    [
        TIGER_TEXT.encode("utf-8-sig"),
        TIGER_TEXT.replace("\n", "\r\n").encode(),
        TIGER_TEXT.replace("\n", "\r").encode(),
        TIGER_TEXT.replace("\n", " \n\n").replace(" ", "\t").encode(),
        TIGER_TEXT.replace(" ", "\xa0").strip().encode(),
        f"# Café\n{TIGER_TEXT}".encode("latin-1"),
        TIGER_TEXT.replace("T:", "t:")
        .replace("uniform", "UNIFORM")
        .replace("values", "Values")
        .encode(),
        TIGER_TEXT.replace("R: listen", "R: Listen").replace("reward", "Rewards").encode(),
    ],
    ids=["bom", "crlf", "cr", "tabs", "no-break spaces", "latin-1", "keyword case", "name case"],
)
def test_encoding_whitespace_and_case_do_not_change_result(content, tmp_path):
    (tmp_path / "saved").write_bytes(content)
    assert load_pomdp(tmp_path / "saved") == parse_pomdp(TIGER_TEXT)


def test_rows_are_rescaled_only_within_the_tolerance():
    pomdp = parse_pomdp(f"{PREAMBLE}{TABLES}O: go : x 0.25 0.75001")
    assert make_dense_row(pomdp.emissions[0][0], 2) == [Q(25000, 100001), Q(75001, 100001)]
    with pytest.raises(InputError, match=r"line 8: the row 'O: go : x' sums to 1\.000011,"):
        parse_pomdp(f"{PREAMBLE}{TABLES}O: go : x 0.25 0.750011")


def test_discount_argument_replaces_declaration():
    assert parse_pomdp(PREAMBLE + TABLES, "0.9").discount == Q(9, 10)
    assert parse_pomdp(PREAMBLE.replace("discount: 0.5", "") + TABLES, 0).discount == 0


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        (
            f"{PREAMBLE}{TABLES}T: go\n1 0 0\n# note\n0 .9 0\n0 0 1",
            "line 11: the row 'T: go : y' sums to 0.9,",
        ),
        (
            f"{PREAMBLE}{TABLES}T: go : x : x 0\nT: go : x : y 0",
            "line 9: the row 'T: go : x' sums to 0.33",
        ),
        (f"{PREAMBLE}T: go uniform O: * uniform", "no entry defines the row 'T: stay : x'"),
        (f"{PREAMBLE}{TABLES}T: go\n1 0 0\n0 0,5 0\n0 0 1", "line 10: '0,5' is not a number"),
        (f"{PREAMBLE}{TABLES}T: go : x 1 0", "line 8: expected 3 numbers, got 2"),
        (f"{PREAMBLE}{TABLES}R: go : x : * : * 1 2", "line 8: expected 1 number, got 2"),
        (f"{PREAMBLE}{TABLES}R: go : x : * : * nan", "line 8: 'nan' is not a number"),
        (f"{PREAMBLE}{TABLES}T: go : x 1 1 -1", "line 8: the probability -1 is not between"),
        (f"{PREAMBLE}{TABLES}T: goo uniform", "line 8: unknown action 'goo'; did you mean 'go'?"),
        (f"{PREAMBLE}{TABLES}T: go : 3 uniform", "line 8: there is no state 3: the last is 2"),
        (f"{PREAMBLE}{TABLES}T: go : x : y : z : 1", "line 8: expected 'T: action : state"),
        (f"{PREAMBLE}{TABLES}R * : x : * : * 1", "line 8: expected ':' after 'R'"),
        (f"{PREAMBLE}{TABLES}T go identity", "line 8: expected ':' after 'T'"),
        (f"{PREAMBLE}{TABLES}R: go 1", "line 8: expected 'R: action : state"),
        (f"{PREAMBLE}{TABLES}R: go :: x 1", "line 8: expected a keyword or a name before ':'"),
        (f"{PREAMBLE}{TABLES}O: go identity", "line 8: 'reset' is valid only"),
        (f"{PREAMBLE}{TABLES}O: go : x reset", "line 8: 'reset' is valid only"),
        (f"{PREAMBLE}{TABLES}start: x", "line 8: 'start:' must precede"),
        (f"{PREAMBLE}start: 0.5 0.4 0\n{TABLES}", "line 6: 'start:' sums to 0.9,"),
        (
            f"{PREAMBLE}start exclude: *\n{TABLES}",
            "line 6: 'start exclude:' must leave at least one",
        ),
        (f"{PREAMBLE}states: 3\n{TABLES}", "line 6: 'states:' is declared twice"),
        (
            PREAMBLE.replace("states", "state"),
            "line 3: unknown keyword 'state'; did you mean 'states'",
        ),
        (PREAMBLE.replace("x y z", "x y x"), "line 3: the state 'x' is declared twice"),
        (PREAMBLE.replace("x y z", "1 2 3"), "line 3: 'states:' takes a count, or names"),
        (PREAMBLE.replace("x y z", "0"), "line 3: the number of states must be at least 1"),
        (PREAMBLE.replace("0.5", "1.5"), "line 1: the discount must be between 0 and 1"),
        (PREAMBLE.replace("reward", "money"), "line 2: 'values:' must be 'reward' or 'cost'"),
        (PREAMBLE.replace("observations: dim lit", "") + TABLES, "'observations:' is missing"),
        (f"My problem\n{PREAMBLE}", "line 1: expected a keyword and a colon"),
        ("", "'values:' is missing"),
        (PREAMBLE.replace("discount: 0.5", "") + TABLES, "--discount"),
        *(
            (f"{PREAMBLE}{line}\n{TABLES}", "line 6: expected ':' after")
            for line in (
                "start y",
                "start uniform",
                "start include x",
                "start=y",
                "start 1",
                "T go identity",
            )
        ),
        (PREAMBLE.replace("actions:", "actions") + TABLES, "line 4: expected ':' after 'actions'"),
        (
            PREAMBLE.replace("observations:", "observations") + "T: * uniform",
            "line 5: expected ':' after",
        ),
        (f"{MDP_PREAMBLE}T: * identity", "pass --start"),
        (f"{MDP_PREAMBLE}R: * : * : * : * 1", "in a file without 'observations:'"),
        (PREAMBLE.encode("utf-16").decode("latin-1"), "save it as UTF-8"),
        (PREAMBLE.replace("x y z", "1000000000"), "states must be at most 250,000"),
        (PREAMBLE.replace("x y z", "2000").replace("go stay", "2000"), "at most 1,000,000"),
        (
            PREAMBLE.replace("x y z", "5000")
            + TABLES
            + "".join(f"T:0:{state}:0 0 " for state in range(5000)),
            "limited to 5,000,000 nonzero numbers",
        ),
    ],
    ids=lambda value: value[-30:].replace("\0", ""),
)
def test_invalid_text_raises_input_error_with_expected_message(text, expected_message):
    with pytest.raises(InputError, match=re.escape(expected_message)):
        parse_pomdp(text)


@pytest.mark.parametrize(
    ("line", "suggestion"),
    [
        ("strat y", "start"),
        ("Stat Y", "start"),
        ("starts x z", "start"),
        ("strat=y", "start"),
        ("strat uniform", "start"),
        ("start unifrom", "start"),
        ("start inclde x", "start"),
        ("strat 0.5 0.5 0", "start"),
        ("start_exclude x", "start exclude"),
        ("TT go identity", "T:' or 'O"),
    ],
)
@pytest.mark.parametrize("line_number", [4, 5, 6], ids=["states", "actions", "observations"])
def test_misspelt_keyword_in_name_list_is_rejected_with_line_number(line, suggestion, line_number):
    lines = PREAMBLE.splitlines(keepends=True)
    lines.insert(line_number - 1, f"{line}\n")
    expected = rf"line {line_number}: '{line}' has no colon.* did you mean '{suggestion}:'"
    with pytest.raises(InputError, match=expected):
        parse_pomdp("".join(lines) + TABLES)


def test_misspelt_observations_keyword_is_not_read_as_mdp_actions():
    with pytest.raises(InputError, match=r"line 2: .* did you mean 'observations:'"):
        parse_pomdp(f"{MDP_PREAMBLE}obsevations dim lit\nstart: x T: * uniform")


@pytest.mark.parametrize(
    ("states", "observations"),
    [
        ("x y z", "sun\nstar moon"),
        ("x y z", "sun\nstar\ny"),
        ("x y z", "sun star y"),
        ("x y z", "\nstar y"),
        ("x y z", "sun\nrestart y"),
        ("x y z", "sun\nstart1 y"),
        ("x star y", "x\nstar y"),
        ("x\nstar y", "dim lit"),
        ("x\nstart y", "dim lit"),
        ("x y z", "dim\nobservation action"),
    ],
)
def test_names_that_resemble_keywords_are_accepted(states, observations):
    preamble = PREAMBLE.replace("x y z", states).replace("dim lit", observations)
    pomdp = parse_pomdp(preamble + TABLES)
    assert pomdp.states == len(states.split())
    assert pomdp.observations == tuple(observations.split())


def test_missing_file_is_rejected(tmp_path):
    with pytest.raises(InputError, match=r"cannot read .*absent"):
        load_pomdp(tmp_path / "absent")


def test_oversized_file_is_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr(parser, "MAX_CHARACTERS", 2**20)
    (tmp_path / "long").write_text(TIGER_TEXT + " " * 2**20)
    with pytest.raises(InputError, match="limited to 1 MiB"):
        load_pomdp(tmp_path / "long")


def test_wildcard_rows_share_one_object_and_give_exact_value():
    pomdp = parse_pomdp(f"{PREAMBLE.replace('x y z', '5000')}{TABLES}R: * : * : 7 : * 1")
    assert len({id(row) for rows in pomdp.transitions for row in rows}) == 1
    assert plan(pomdp, 2).value == Q(3, 10000)


def test_invalid_utf8_in_name_is_rejected(tmp_path):
    path = tmp_path / "latin-1.POMDP"
    text = f"{PREAMBLE.replace('x y z', 'café bar')}start: cafè\n{TABLES}"
    path.write_bytes(text.encode("latin-1"))
    with pytest.raises(InputError, match=r"line 3: .*UTF-8"):
        load_pomdp(path)


@pytest.mark.parametrize("entry", ["T: go : x : y 1 0 : 1", "T: go : elsewhere uniform"])
def test_dissimilar_name_gets_no_suggestion(entry):
    with pytest.raises(InputError, match="unknown") as error:
        parse_pomdp(PREAMBLE + TABLES + entry)
    assert "did you mean" not in str(error.value)


@pytest.mark.parametrize(
    "rewards",
    [
        "R: go : x : y 4 R: * : y : * 2",
        "R: go : x 0 4 R: * : y 2 2",
        "R: * : y : y : 2 R: go 0 4 2 2",
    ],
)
def test_mdp_reward_forms_give_expected_value_from_each_start_state(rewards):
    text = f"{MDP_PREAMBLE}start: x T: go : * : y 1 T: stay identity {rewards}"
    mdp = parse_pomdp(text)
    assert mdp.observations == ("x", "y")
    assert (plan(mdp, 2).value, plan(mdp, 2).actions) == (5, ("go",))
    assert plan(parse_pomdp(text, start="y"), 2).value == 3


def test_mdp_plan_conditions_second_action_on_observed_state():
    text = f"{MDP_PREAMBLE}start: 0 T: * uniform R: go : x : * 1 R: stay : y : * 1"
    assert plan(parse_pomdp(text), 2).value == Q(3, 2)


def test_importing_parser_does_not_import_numpy():
    code = "import sys, speedcheck.formats.pomdp; assert 'numpy' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
