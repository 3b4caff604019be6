/* Speed baseline: a plain Monte Carlo estimate of S_Kt(x) = E[1/t] on BitTape, with its standard error.
 *
 * A run that exceeds its step limit survives with probability 1/4 at four times the weight and limit; after
 * 2^20 steps it is dropped, which loses less than 2^-20.
 *
 *   cc -O3 -o plain_sampling plain_sampling.c -lm && ./plain_sampling BITS SAMPLES SEED
 */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PRINT, CLOSE, FLIP, RIGHT, LEFT, READ, OPEN };
enum { MAX_STEPS = 1 << 20 };
static const int OPCODES[16] = {0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 6}, BITS[7] = {2, 2, 3, 3, 3, 4, 4};
static uint8_t code[MAX_STEPS], tape[MAX_STEPS + 2];
static int matching_index[MAX_STEPS], open_indices[MAX_STEPS];
static uint64_t rng_state;

/* Return the next output of the SplitMix64 generator. */
static uint64_t draw_random(void) {
    uint64_t z = rng_state += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

/* Run one random program. Return weight / time if it prints the bits `x`, and otherwise 0. */
static double sample_run(const char *x) {
    int code_size = 0, depth = 0, skip_depth = 0, pc = 0, head = 0, max_head = 0, time = 0, step_limit = 64;
    double weight = 1;
    for (tape[0] = 0;; pc++) {
        if (time > step_limit) {
            if (step_limit == MAX_STEPS || draw_random() & 3) return 0;
            step_limit *= 4, weight *= 4;
        }
        if (pc == code_size) {
            int op = code[code_size++] = OPCODES[draw_random() & 15];
            time += BITS[op], matching_index[pc] = -1;
            if (op == OPEN) open_indices[depth++] = pc;
            if (op == CLOSE && depth) matching_index[matching_index[pc] = open_indices[--depth]] = pc;
            if (skip_depth) {
                if (depth < skip_depth) skip_depth = 0;
                continue;
            }
        }
        time++;
        switch (code[pc]) {
        case PRINT:
            if (tape[head] != *x - '0') return 0;
            if (!*++x) return weight / time;
            break;
        case FLIP: tape[head] ^= 1; break;
        case RIGHT: if (++head > max_head) tape[max_head = head] = 0; break;
        case LEFT: if (!head--) return 0; break;
        case READ: tape[head] = draw_random() & 1; break;
        case OPEN:
            if (tape[head]) break;
            if (matching_index[pc] < 0) skip_depth = depth; else pc = matching_index[pc];
            break;
        case CLOSE: if (matching_index[pc] < 0 || tape[head]) pc = matching_index[pc];
        }
    }
}

/* Print the mean of SAMPLES runs and its standard error, as JSON. */
int main(int argc, char **argv) {
    if (argc != 4) return fputs("usage: plain_sampling BITS SAMPLES SEED\n", stderr), 2;
    double sample_count = atof(argv[2]), sum = 0, square_sum = 0;
    rng_state = atoll(argv[3]) * 0x2545f4914f6cdd1d;
    for (double i = 0; i < sample_count; i++) {
        double value = sample_run(argv[1]);
        sum += value, square_sum += value * value;
    }
    printf("{\"mean\": %.9e, \"error\": %.3e}\n", sum / sample_count, sqrt((square_sum / sample_count - sum * sum / sample_count / sample_count) / sample_count));
}
