"""BitTape's instructions as the integer opcodes that every kernel uses."""

import numpy as np

from speedcheck.model.machines.bittape import INSTRUCTION_BITS

#: The instruction of each opcode. Branch and bound tries them in this order, which puts those that
#: can add the most to a prior first.
INSTRUCTIONS = "].+><,["
OPCODE_COUNT = len(INSTRUCTIONS)
CLOSE, PRINT, FLIP, RIGHT, LEFT, READ, OPEN = range(OPCODE_COUNT)

#: The instructions of mixed-input BitTape, which adds one opcode.
MIXED_INSTRUCTIONS = INSTRUCTIONS + "?"
READ_ACTION = OPCODE_COUNT

#: The value of an instruction index that refers to no instruction.
NO_INDEX = -1

#: The number of bits in the codeword of each opcode.
CODEWORD_LENGTHS = np.array([len(INSTRUCTION_BITS[instruction]) for instruction in INSTRUCTIONS])

#: The opcodes, in the lexicographic order of their codewords.
OPCODES_BY_CODEWORD = np.argsort([INSTRUCTION_BITS[instruction] for instruction in INSTRUCTIONS])

#: For each 4-bit integer, the opcode whose codeword is a prefix of it.
OPCODES_BY_NIBBLE = np.repeat(OPCODES_BY_CODEWORD, 16 >> CODEWORD_LENGTHS[OPCODES_BY_CODEWORD])
