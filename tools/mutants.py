"""Mutate `speedcheck/model` with Cosmic Ray, and run the claims and the model's tests on a sample.

Each mutant runs, in a copy of the tree, against the model's tests that cover its statement, the
quickest first, then against the rest of `tests/model`, and last against the claims that cover it.
The exit status is 1 if the fraction caught is below `MIN_CAUGHT_FRACTION`.

Two kinds of mutant are excluded, because only a type checker reads what they change: those inside
a type annotation or alias, and the removal of `@override`.
"""

import argparse
import ast
import contextlib
import os
import random
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from itertools import chain
from pathlib import Path

import coverage
from cosmic_ray.commands import init
from cosmic_ray.mutating import mutate_and_test
from cosmic_ray.work_db import use_db
from cosmic_ray.work_item import MutationSpec, TestOutcome

PROJECT_DIRECTORY = Path(__file__).parents[1]
MODEL_DIRECTORY = Path("speedcheck/model")
PYTEST_COMMAND = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "--depth=quick"]
# Omitting the other tests, which are slow, can only lower the fraction caught.
EXAMPLE_TESTS = "tests/model"
PROPERTY_TESTS = "properties/model"
CLAIM_TESTS = "properties/test_claims.py"
PLUGIN_OPTIONS = ["--disable-plugin-autoload", "-p", "timeout", "-p", "hypothesispytest"]
MEMORY_LIMIT_MB = 3000
MIN_CAUGHT_FRACTION = 0.97


def list_mutants(path: Path) -> list[MutationSpec]:
    """Return Cosmic Ray's mutants of the file at `path`, except the two excluded kinds.

    Cosmic Ray's database is written beside the file, with the suffix .sqlite.
    """
    with use_db(path.with_suffix(".sqlite")) as database:
        init([path], database, {})
        all_mutants = [item.mutations[0] for item in database.work_items]
    source = path.read_text("utf-8")
    annotations = find_annotations(ast.parse(source))
    lines = source.splitlines()
    mutants = [
        mutant
        for mutant in all_mutants
        if lines[mutant.start_pos[0] - 1].strip() != "@override"
        and not any(contains_mutant(node, mutant) for node in annotations)
    ]
    return sorted(mutants, key=lambda mutant: (mutant.operator_name, mutant.occurrence))


def find_annotations(tree: ast.AST) -> list[ast.expr]:
    """Return the type annotations and the values of the type aliases in `tree`."""
    nodes = []
    for node in ast.walk(tree):
        nodes += [getattr(node, "annotation", None), getattr(node, "returns", None)]
        if isinstance(node, ast.TypeAlias):
            nodes.append(node.value)
    return [node for node in nodes if node]


def contains_mutant(node: ast.stmt | ast.expr, mutant: MutationSpec) -> bool:
    """Return whether `mutant` starts within the source range of `node`."""
    start = node.lineno, node.col_offset
    end = node.end_lineno, node.end_col_offset
    return bool(start <= tuple(mutant.start_pos) < end)


def measure_test_durations(worker_count: int) -> dict[str, float]:
    """Run the tests on `worker_count` processes, write their coverage, and return their seconds.

    The process exits if a test fails, although no mutant is applied.
    """
    coverage_options = [f"--cov={MODEL_DIRECTORY}", "--cov-context=test", "--cov-report="]
    duration_options = ["--durations=0", "--durations-min=0"]
    test_paths = [EXAMPLE_TESTS, PROPERTY_TESTS, CLAIM_TESTS]
    command = [*PYTEST_COMMAND, *test_paths, *coverage_options, *duration_options]
    # Coverage's default core, sys.monitoring, cannot record which test ran a line.
    environment = os.environ | {"COVERAGE_CORE": "ctrace"}
    process = subprocess.run(
        [*command, f"-n{worker_count}"], env=environment, capture_output=True, text=True
    )
    if process.returncode:
        summary = process.stdout.rpartition("short test summary info")[2][-5000:]
        sys.exit(f"{summary}{process.stderr}\nThe tests fail without any mutant.")
    rows = (line.split(maxsplit=2) for line in process.stdout.splitlines())
    return {row[2].strip(): float(row[0][:-1]) for row in rows if row[1:2] == ["call"]}


def select_covering_tests(mutant: MutationSpec, durations: dict[str, float]) -> dict[str, float]:
    """Return the `durations` of the tests that run the statement of `mutant`, the quickest first.

    If no test runs that statement, the innermost enclosing one that a test runs is used. If there
    is none, every test is selected.
    """
    coverage_data = coverage.CoverageData()
    coverage_data.read()
    contexts_by_line = coverage_data.contexts_by_lineno(str(mutant.module_path.resolve()))
    tree = ast.parse(mutant.module_path.read_bytes())
    enclosing_statements = [
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.stmt) and contains_mutant(node, mutant)
    ]
    test_ids: set[str] = set()
    for statement in reversed(enclosing_statements):
        for line_number in range(statement.lineno, (statement.end_lineno or 0) + 1):
            contexts = contexts_by_line.get(line_number, ())
            test_ids.update(context.rpartition("|")[0] for context in contexts)
        test_ids &= durations.keys()
        if test_ids:
            break
    ordered_ids = sorted(test_ids or durations, key=lambda test_id: (durations[test_id], test_id))
    return {test_id: durations[test_id] for test_id in ordered_ids}


def select_stages(mutant: MutationSpec, durations: dict[str, float]) -> list[dict[str, float]]:
    """Return the `durations` of the tests to run on `mutant`, in nonempty groups, in order."""
    covering_tests = select_covering_tests(mutant, durations)
    # Coverage misses a test that only reads a declaration, or that gets a cached result.
    other_tests = {
        test_id: seconds for test_id, seconds in durations.items() if test_id not in covering_tests
    }
    stages = [
        {test_id: seconds for test_id, seconds in tests.items() if test_id.startswith(path)}
        for tests, path in [
            (covering_tests, EXAMPLE_TESTS),
            (covering_tests, PROPERTY_TESTS),
            (other_tests, EXAMPLE_TESTS),
            (covering_tests, CLAIM_TESTS),
        ]
    ]
    return [stage for stage in stages if stage]


def enter_tree_copy(tree_directory: Path) -> None:
    """Copy `tree_directory` for this worker process, and change into the copy."""
    os.chdir(shutil.copytree(tree_directory, tree_directory.with_name(str(os.getpid()))))


def run_mutant(mutant: MutationSpec, stages: list[dict[str, float]]) -> tuple[str, str]:
    """Run the `stages`, each the durations of some tests, on `mutant` until one fails.

    Returns:
        "killed", "timed out" or "survived", and the changed lines if the mutant survived.
    """
    for durations in stages:
        outcome, diff = run_stage(mutant, durations)
        if outcome != "survived":
            break
    return outcome, diff


def run_stage(mutant: MutationSpec, durations: dict[str, float]) -> tuple[str, str]:
    """Run the tests in `durations` on `mutant` in one process, and return as `run_mutant` does.

    The test ids are written to selected_tests.txt. Raises `RuntimeError` if the tests cannot run.
    """
    Path("selected_tests.txt").write_text("\n".join(durations), "utf-8")
    test_timeout = 15 + 3 * max(durations.values())
    total_timeout = 60 + 3 * sum(durations.values())
    options = ["-x", "--tb=line", f"--timeout={test_timeout}", "@selected_tests.txt"]
    command = [*PYTEST_COMMAND, *PLUGIN_OPTIONS, *options]
    result = mutate_and_test([mutant], shlex.join(command), total_timeout, MEMORY_LIMIT_MB)
    if result.test_outcome is TestOutcome.INCOMPETENT or "ERROR: not found" in result.output:
        raise RuntimeError(result.output)
    if result.test_outcome is TestOutcome.SURVIVED:
        diff_lines = result.diff.splitlines()[3:]
        return "survived", "\n".join(line for line in diff_lines if line.startswith(("+", "-")))
    has_timed_out = result.output == "timeout" or "Timeout" in result.output
    return "timed out" if has_timed_out else "killed", ""


def main() -> int:
    """Run a random sample of the mutants, and return the exit status."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sample", type=int, default=300, help="the number of mutants")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int, default=os.process_cpu_count())
    parser.add_argument("--only", type=int, nargs="+", help="run only these numbers of the sample")
    options = parser.parse_args()
    outcome_counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as temporary_directory:
        tree_directory = Path(temporary_directory, "tree")
        shutil.copytree(PROJECT_DIRECTORY, tree_directory, ignore=shutil.ignore_patterns(".*"))
        with contextlib.chdir(tree_directory):
            durations = measure_test_durations(options.workers)
            with ProcessPoolExecutor(options.workers) as pool:
                paths = sorted(MODEL_DIRECTORY.rglob("*.py"))
                all_mutants = list(chain.from_iterable(pool.map(list_mutants, paths)))
            sample = random.Random(options.seed).sample(all_mutants, options.sample)
            numbers = options.only or range(1, len(sample) + 1)
            mutants = [sample[number - 1] for number in numbers]
            selections = [select_stages(mutant, durations) for mutant in mutants]
        with ProcessPoolExecutor(
            options.workers, initializer=enter_tree_copy, initargs=(tree_directory,)
        ) as pool:
            results = pool.map(run_mutant, mutants, selections)
            for number, mutant, (outcome, diff) in zip(numbers, mutants, results, strict=True):
                outcome_counts[outcome] += 1
                print(number, outcome, f"{mutant.module_path}:{mutant.start_pos[0]}", flush=True)
                if diff:
                    print(diff, flush=True)
    caught_fraction = 1 - outcome_counts["survived"] / len(mutants)
    print(f"Of {len(mutants)} mutants sampled from {len(all_mutants):,}: {dict(outcome_counts)}.")
    print(f"Caught: {caught_fraction:.1%}.")
    return int(caught_fraction < MIN_CAUGHT_FRACTION)


if __name__ == "__main__":
    sys.exit(main())
