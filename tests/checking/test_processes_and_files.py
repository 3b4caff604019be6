"""`verify` with worker processes, signals, claim files and output files."""

import json
import os
import signal
import subprocess
import sys
import threading
import time

import pytest
import z3
from hypothesis.internal import entropy
from hypothesis.internal.conjecture import junkdrawer, providers

from speedcheck.checking import Setting, verify
from speedcheck.checking.refutation_file import Migration, Refutation, migrate_refutation
from speedcheck.checking.statements import get_statement_name
from speedcheck.claims import builtin, select
from speedcheck.claims.migrations import MIGRATIONS

PRELUDE = """\
import os, pathlib, signal, threading, time
from hypothesis import strategies as st
from speedcheck.checking import *

def define_claim(name, statement, by=Enumerate("few", p=[1])):
    near_miss = NearMiss("false", lambda p: [le(1, 0)])
    return claim(name, "t", statement="s", by=by, near_miss=near_miss)(statement)

def state_at_most_successor(p):
    yield le(p, p + 1)
"""
START_THREAD = "threading.Thread(target=time.sleep, args=[200], daemon=True).start()\n"


@pytest.fixture
def write_claims(tmp_path):
    """Return a function that writes `PRELUDE` and `source` to the file `name`."""

    def write_source(source, name="mine.py"):
        (tmp_path / name).write_text(PRELUDE + source, "utf-8")

    return write_source


def list_verdicts(output):
    """Return the verdict of each claim in the `output` of `verify --json`."""
    return [claim["verdict"] for claim in json.loads(output)["claims"]]


@pytest.mark.parametrize(("workers", "setup"), [(1, ""), (2, ""), (1, START_THREAD)])
def test_process_exit_is_undecided_and_other_claims_run(
    speedcheck_subprocess, write_claims, workers, setup
):
    claims = "define_claim('a', lambda p: os._exit(0))\ndefine_claim('b', state_at_most_successor)"
    write_claims(setup + claims)
    process = speedcheck_subprocess("verify", "mine.py", "--workers", workers, "--json")
    assert (process.status, list_verdicts(process.out)) == (2, ["undecided", "bounded"])


def test_killed_worker_is_undecided(speedcheck_subprocess, write_claims):
    write_claims("define_claim('a', lambda p: os.kill(os.getpid(), signal.SIGKILL))")
    process = speedcheck_subprocess("verify", "mine.py")
    assert process.status == 3
    assert "terminated by a signal" in process.out


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_signal_keeps_finished_results_and_stops_workers(write_claims, tmp_path, signal_number):
    write_claims(
        "def block_worker(p):\n"
        "    pathlib.Path(f'{os.getpid()}.pid').touch()\n"
        "    time.sleep(200)\n"
        "define_claim('a', state_at_most_successor)\n"
        "define_claim('b', block_worker)\n"
        "define_claim('c', block_worker)\n"
    )
    command = [sys.executable, "-m", "speedcheck", "verify", "mine.py", "--json", "--workers", "2"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as process:
        while len(list(tmp_path.glob("*.pid"))) < 2 and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(signal_number)
        output, _ = process.communicate(timeout=100)
    assert process.returncode == 130
    assert list_verdicts(output) == ["bounded", "undecided", "undecided"]
    for path in tmp_path.glob("*.pid"):
        with pytest.raises(ProcessLookupError):
            os.kill(int(path.stem), 0)


def test_interrupt_inside_z3_is_undecided(speedcheck_subprocess, write_claims):
    write_claims(
        "def interrupt_solver(p):\n"
        "    threading.Timer(1, os.kill, (os.getpid(), signal.SIGINT)).start()\n"
        "    yield holds(sum(n**3 for n in p) != 33, 'undecidable')\n"
        "define_claim('a', interrupt_solver, Prove('all', p=[Int()] * 3).budget(2 * 10**9))"
    )
    process = speedcheck_subprocess("verify", "mine.py", "--json", timeout=100)
    assert (process.status, list_verdicts(process.out), process.err) == (130, ["undecided"], "")


def test_process_with_threads_is_not_forked(monkeypatch):
    monkeypatch.delattr(os, "fork")
    stop_event = threading.Event()
    threading.Thread(target=stop_event.wait).start()
    try:
        results = verify(select(["eq-3.2", "eq-5.1"]), Setting("quick"), workers=2)
    finally:
        stop_event.set()
    assert [result.verdict for result in results] == ["proved", "proved"]


def test_generation_depends_on_the_seed_not_on_imports_and_writes_no_files(
    speedcheck_subprocess, write_claims, tmp_path
):
    source = (
        "define_claim('a', lambda p: [le(p, print(p) or p + 1)], Generate('s', p=st.integers()))"
    )
    (tmp_path / "constants.py").write_text(f"VALUES = {list(range(1000, 9000, 77))}")
    write_claims(source, "a.py")
    write_claims("import constants\n" + source, "b.py")
    cases = speedcheck_subprocess("verify", "a.py", "--seed", 5).err
    assert cases == speedcheck_subprocess("verify", "b.py", "--seed", 5).err
    assert cases != speedcheck_subprocess("verify", "a.py", "--seed", 6).err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.py", "b.py", "constants.py"]


def test_hypothesis_still_uses_the_internal_names_that_are_patched():
    provider = providers.HypothesisProvider
    assert "_get_local_constants" in provider._local_constants.func.__code__.co_names
    assert "choice_constraints_key" in provider._maybe_draw_constant.__code__.co_names
    assert "_gc_initialized" in junkdrawer.gc_cumulative_time.__code__.co_names
    assert "PYPY" in entropy.register_random.__code__.co_names


def test_claims_not_bound_to_a_module_variable_are_selected(write_claims, tmp_path):
    write_claims("CLAIMS = [define_claim(name, state_at_most_successor) for name in 'ab']")
    assert [claim.id for claim in select([str(tmp_path / "mine.py")])] == ["a", "b"]


def test_unapplied_decorator_is_bad_input(speedcheck, write_claims):
    write_claims(
        "define_claim('a', state_at_most_successor).also(by=Prove(''), near_miss=NearMiss('', p=1))"
    )
    process = speedcheck("verify", "mine.py")
    assert process.status == 2
    assert "never applied" in process.err


@pytest.mark.parametrize("name", ["mine.py", "notes.json"])
def test_save_rejects_an_existing_file_that_is_not_a_refutation(
    speedcheck, write_claims, tmp_path, name
):
    write_claims("define_claim('a', lambda p: [le(p, 0)])")
    (tmp_path / "notes.json").write_text('{"a": 1}')
    content = (tmp_path / name).read_bytes()
    assert speedcheck("verify", "mine.py", "--save", name).status == 2
    assert (tmp_path / name).read_bytes() == content


def test_export_with_special_ids_escapes_output_and_overwrites_no_file(
    speedcheck, write_claims, tmp_path
):
    write_claims(
        "for name in 'a≤b', 'a≥b', 'a_b', 'A_b', 'a\\x1b[2Jb':\n"
        "    define_claim(name, state_at_most_successor, Prove('all', p=Real()))"
    )
    (tmp_path / "out").mkdir()
    other_file = tmp_path / "out" / "a_b.2027.smt2"
    other_file.write_text("; notes")
    process = speedcheck("verify", "mine.py", "--smt2", "out")
    assert "\x1b" not in process.out
    assert f"Wrote {len(list(other_file.parent.iterdir())) - 1} queries" in process.out
    assert other_file.read_text() == "; notes"


def test_exported_queries_are_rechecked(speedcheck, tmp_path):
    process = speedcheck("verify", "eq-3.2", "--smt2", "out", "--recheck", "--json")
    paths = list((tmp_path / "out").iterdir())
    assert (process.status, process.json["recheck"]["queries"]) == (0, len(paths))
    assert process.json["recheck"]["confirmed"] > len(paths) / 2
    for path in paths:
        solver = z3.Solver()
        solver.from_file(str(path))
        assert path.read_text().startswith(f"; z3 answers {solver.check()}\n(set-logic")


def test_recheck_finishes_without_dispute_where_cvc5_ignores_its_limits(speedcheck):
    process = speedcheck("verify", "eq-6.9", "--recheck", "--json")
    assert (process.status, process.json["recheck"]["disputed"]) == (0, 0)
    assert process.json["recheck"]["confirmed"] > 0


def test_migrations_apply_in_order():
    migrations = [
        Migration("a", "f", "g", {"x": "y", "unused": None}),
        Migration("other", "g", "wrong"),
        Migration("a", "g", "h", new_claim_id="b", convert_case=lambda case: case | {"z": 3}),
    ]
    migrated_refutation = migrate_refutation(
        Refutation("a", "f", {"x": 1, "unused": 2}), migrations
    )
    assert migrated_refutation == Refutation("b", "h", {"y": 1, "z": 3})
    assert migrate_refutation(migrated_refutation, migrations) == migrated_refutation


def test_each_rename_migration_leads_to_a_builtin_statement():
    statements = {
        (claim.id, get_statement_name(check.statement))
        for claim in builtin()
        for check in claim.checks
    }
    renames = [migration for migration in MIGRATIONS if migration.convert_case is None]
    for migration in renames:
        migrated_refutation = migrate_refutation(
            Refutation(migration.claim_id, migration.function_name, {}), renames
        )
        assert (migrated_refutation.claim_id, migrated_refutation.function_name) in statements
