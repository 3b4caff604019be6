"""The changes to built-in statements that saved refutations must follow, oldest first.

`verify --save` stores a claim's id, a statement's name and its argument names. After renaming one
of those, add a row such as this one to the tuple for the claim's paper:

    Migration("speed-priors.def-2.7", "rising", "partial_sums_are_monotone", {"found": "search"})

Never delete a row. A later rename of the same statement is a further row below it.
"""

from speedcheck.checking.refutation_file import Migration

_SEARCH_ARGUMENT = frozendict(found="search")

SPEED_PRIORS_MIGRATIONS: tuple[Migration, ...] = (
    Migration("speed-priors.kraft", "kraft", "kraft_inequality_holds", _SEARCH_ARGUMENT),
    Migration(
        "speed-priors.def-2.2",
        "prefix_complexity",
        "prefix_complexity_satisfies_kraft",
        {"found": "search", "must_halt": "require_halting"},
    ),
    Migration(
        "speed-priors.def-2.3",
        "monotone_complexity",
        "monotone_complexity_bounds_prior",
        _SEARCH_ARGUMENT,
    ),
    Migration(
        "speed-priors.def-2.4",
        "levin_complexity",
        "first_phase_is_kt",
        {"before": "previous_search", "found": "search", "last": "last_search"},
    ),
    Migration("speed-priors.def-2.5", "axioms", "prior_is_semimeasure", _SEARCH_ARGUMENT),
    Migration("speed-priors.def-2.6", "axioms", "prior_is_semimeasure", _SEARCH_ARGUMENT),
    Migration(
        "speed-priors.def-2.7",
        "rising",
        "partial_sums_are_monotone",
        {"found": "search", "later": "later_search"},
    ),
    Migration(
        "speed-priors.def-2.18", "s_fast", "s_fast_tail_is_bounded", {"phases": "phase_searches"}
    ),
    Migration(
        "speed-priors.def-2.18",
        "slow_mass",
        "slow_strings_have_little_partial_s_fast",
        _SEARCH_ARGUMENT,
    ),
    Migration("speed-priors.def-3.1", "axioms", "prior_is_semimeasure", _SEARCH_ARGUMENT),
    Migration("speed-priors.eq-3.1", "first_phases", "closed_form_equals_phase_sum"),
    Migration(
        "speed-priors.prop-3.2", "fast_by_costs", "s_fast_matches_cost_form", _SEARCH_ARGUMENT
    ),
    Migration("speed-priors.prop-3.3", "kt_by_phases", "s_kt_matches_phase_form", _SEARCH_ARGUMENT),
    Migration(
        "speed-priors.prop-3.4",
        "slow_mass",
        "slow_strings_have_little_partial_s_kt",
        _SEARCH_ARGUMENT,
    ),
    Migration(
        "speed-priors.cor-4.5", "errors_by_cost", "errors_are_bounded_by_cost", _SEARCH_ARGUMENT
    ),
    Migration("speed-priors.eq-5.1", "literal_steps", "literal_phases_allot_steps"),
    Migration(
        "speed-priors.thm-5.2",
        "later_phases",
        "later_phases_are_within_tail",
        {"found": "search", "later": "later_search"},
    ),
    Migration("speed-priors.thm-5.5", "polynomial", "s_fast_cost_is_linear_in_time"),
    Migration("speed-priors.thm-5.5", "one_pass", "single_pass_equals_last_phase"),
)

# No claim of this paper depends on `--machine`, so no release has saved a refutation of one.
BAD_PRIORS_MIGRATIONS: tuple[Migration, ...] = ()

#: Every migration, in the order in which `replay` applies them.
MIGRATIONS = (*SPEED_PRIORS_MIGRATIONS, *BAD_PRIORS_MIGRATIONS)
