"""BitTape's tape as the kernels hold it: a window of cells in one integer, with cell 0 lowest."""

from speedcheck.engine.jit import compile_kernel

WINDOW_CELLS = 62


@compile_kernel
def is_shifted_copy(tape: int, checkpoint_tape: int, leftmost_cell: int, shift: int) -> bool:
    """Return True if `tape` holds `checkpoint_tape` moved right by `shift` ≥ 0 cells.

    Only the cells of `checkpoint_tape` from `leftmost_cell` onward are compared. A run that meets
    this condition at the same instruction repeats forever.
    """
    return shift >= 0 and checkpoint_tape >> leftmost_cell == tape >> (leftmost_cell + shift)
