/* Speed baseline: bounds on S_Fast(x) or S_Kt(x) for the BitTape machine of docs/reference/machine.md.
 *
 * A plain depth-first search over programs, on one thread, in doubles. It drops a program that
 * prints a wrong bit, halts, or repeats a configuration (in place or shifted right), and it
 * deepens until the unexplored programs can add at most eps * lower.
 *
 *   cc -O3 -march=native -o pruned_search pruned_search.c -lm
 *   ./pruned_search fast 01101001 0.01 60      # prior, string, eps, seconds
 */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { PRINT, CLOSE, FLIP, RIGHT, LEFT, READ, OPEN, OPS };
enum { OUTERMOST = -1, UNMATCHED = -2, MAX_BITS = 200, MAX_DEPTH = 24, LAST_CELL = 62 };
static const int BITS[OPS] = {2, 2, 3, 3, 3, 4, 4};

typedef struct {
    uint64_t tape, time;
    int head, pc, code_size, length, print_count, skip_depth, depth, can_print;
    uint8_t open[MAX_DEPTH];
} Run;

static const char *target;
static int target_length, is_fast, matching_index[MAX_BITS];
static uint8_t code[MAX_BITS];
static double threshold, lower, tail, negative_powers[4 * MAX_BITS];
static uint64_t nodes;

/* Return the weight of a program of this `length` that completes the target at this `time`. */
static double compute_weight(int length, uint64_t time) {
    if (!is_fast) return negative_powers[length] / time;
    int phase = length + (time > 1 ? 64 - __builtin_clzll(time - 1) : 0);
    return 2 * negative_powers[length + phase];
}

/* Return an upper bound on the weight of `run` and its extensions, after `extra_bits` further bits. */
static double compute_upper_bound(const Run *run, int extra_bits) {
    return compute_weight(run->length + extra_bits, run->time + extra_bits + target_length - run->print_count);
}

static void explore_run(Run run);

/* Mark the open brackets of `run` as unmatched, undoing what a sibling run recorded. */
static void unmatch_open_brackets(const Run *run) {
    for (int i = 0; i < run->depth; i++) matching_index[run->open[i]] = UNMATCHED;
}

/* Explore `run` with each next instruction, or add its upper bound to `tail` if it is pruned. */
static void fetch_instruction(const Run *run) {
    double upper_bound = 0;
    for (int op = 0; op < OPS; op++) upper_bound += compute_upper_bound(run, BITS[op]);
    if (upper_bound < threshold || run->length > MAX_BITS || run->depth == MAX_DEPTH) {
        tail += upper_bound;
        return;
    }
    for (int op = 0; op < OPS; op++) {
        Run child = *run;
        int index = child.code_size++;
        unmatch_open_brackets(run);
        code[index] = op;
        child.length += BITS[op];
        child.time += BITS[op];
        child.can_print |= op == PRINT;
        if (op == OPEN) {
            child.open[child.depth++] = index;
            matching_index[index] = UNMATCHED;
        } else if (op == CLOSE && child.depth) {
            matching_index[index] = child.open[--child.depth];
            matching_index[matching_index[index]] = index;
            if (child.skip_depth == child.depth + 1) child.skip_depth = 0, child.pc = child.code_size;
        } else if (op == CLOSE) {
            if (!child.can_print) continue;
            matching_index[index] = OUTERMOST;
        }
        explore_run(child);
    }
}

/* Explore `run` with each value of the bit it reads, or add its upper bound to `tail` if it is pruned. */
static void read_bit(Run run) {
    double upper_bound = 2 * compute_weight(run.length + 1, run.time + target_length - run.print_count);
    if (upper_bound < threshold || run.length > MAX_BITS) {
        tail += upper_bound;
        return;
    }
    run.length++, run.pc++;
    for (uint64_t bit = 0; bit < 2; bit++) {
        unmatch_open_brackets(&run);
        run.tape = (run.tape & ~(1ULL << run.head)) | bit << run.head;
        explore_run(run);
    }
}

/* Execute `run` and its extensions. Add finished runs to `lower`, and pruned ones to `tail`. */
static void explore_run(Run run) {
    uint64_t checkpoint_tape = 0, jump_count = 0, checkpoint_interval = 8;
    int checkpoint_pc = -1, checkpoint_head = 0, min_head = 0;
    nodes++;
    while (run.pc < run.code_size && !run.skip_depth) {
        int cell = run.tape >> run.head & 1;
        double upper_bound = compute_upper_bound(&run, 0);
        if (upper_bound < threshold || run.head == LAST_CELL) {
            tail += upper_bound;
            return;
        }
        run.time++;
        switch (code[run.pc]) {
        case PRINT:
            if (cell != target[run.print_count] - '0') return;
            if (++run.print_count == target_length) {
                lower += compute_weight(run.length, run.time);
                return;
            }
            checkpoint_pc = -1;
            break;
        case FLIP: run.tape ^= 1ULL << run.head; break;
        case RIGHT: run.head++; break;
        case LEFT:
            if (!run.head) return;
            if (--run.head < min_head) min_head = run.head;
            break;
        case READ: read_bit(run); return;
        case OPEN:
            if (cell) break;
            if (matching_index[run.pc] == UNMATCHED) run.skip_depth = run.depth;
            else run.pc = matching_index[run.pc];
            break;
        case CLOSE:
            if (matching_index[run.pc] != OUTERMOST && !cell) break;
            run.pc = matching_index[run.pc];
            if (run.pc + 1 == checkpoint_pc && run.head >= checkpoint_head &&
                checkpoint_tape >> min_head == run.tape >> (min_head + run.head - checkpoint_head))
                return;
            if (checkpoint_pc < 0 || ++jump_count >= checkpoint_interval) {
                checkpoint_pc = run.pc + 1, checkpoint_head = min_head = run.head, checkpoint_tape = run.tape;
                jump_count = 0, checkpoint_interval *= 2;
            }
        }
        run.pc++;
    }
    fetch_instruction(&run);
}

/* Lower the threshold until EPS or SECONDS is reached, and print the bounds as JSON. */
int main(int argc, char **argv) {
    if (argc != 5 || !*argv[2]) return fputs("usage: pruned_search fast|kt BITS EPS SECONDS\n", stderr), 2;
    is_fast = !strcmp(argv[1], "fast");
    target = argv[2], target_length = strlen(target);
    double eps = atof(argv[3]), timeout_seconds = atof(argv[4]), seconds;
    for (int i = 0; i < 4 * MAX_BITS; i++) negative_powers[i] = ldexp(1, -i);
    threshold = 1.0 / 64;
    do {
        threshold /= is_fast ? 4 : 2;
        lower = tail = 0;
        explore_run((Run){0});
        seconds = (double)clock() / CLOCKS_PER_SEC;
    } while (tail > eps * lower && seconds < timeout_seconds);
    printf("{\"lower\": %.12e, \"upper\": %.12e, \"reached\": %s, \"nodes\": %llu, \"seconds\": %.3f}\n",
           lower, lower + tail, tail <= eps * lower ? "true" : "false", (unsigned long long)nodes, seconds);
}
