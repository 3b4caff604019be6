"""A program that prints cvc5's status for the SMT-LIB script on its standard input.

It runs in its own process, because on some polynomials cvc5 ignores its resource and time limits.
"""

import faulthandler
import sys

lazy import cvc5

RLIMIT = 200_000
TIMEOUT_SECONDS = 5
#: The options of each attempt: the defaults, and then cylindrical algebraic coverings.
OPTION_SETS: list[dict[str, str]] = [{}, {"nl-cov": "true", "nl-ext": "light"}]


def decide_script(script: str) -> str:
    """Return "sat", "unsat" or "unknown" for `script`, or exit the process on a timeout."""
    for options in OPTION_SETS:
        faulthandler.dump_traceback_later(TIMEOUT_SECONDS, exit=True)
        solver = cvc5.Solver(cvc5.TermManager())
        solver.setOption("rlimit-per", str(RLIMIT))
        for option, value in options.items():
            solver.setOption(option, value)
        parser = cvc5.InputParser(solver)
        parser.setStringInput(cvc5.InputLanguage.SMT_LIB_2_6, script, "query")
        output = ""
        while not (command := parser.nextCommand()).isNull():
            output += command.invoke(solver, parser.getSymbolManager())
        if output.strip() in ("sat", "unsat"):
            return output.strip()
    return "unknown"


if __name__ == "__main__":
    print(decide_script(sys.stdin.buffer.read().decode()))
