/* Four small kernels that compilers treat differently. Each prints a result that no flag should change. */
#include <stdint.h>
#include <stdio.h>

enum { SIDE = 256, ITEMS = 150000, TERMS = 1000000, DEPTH = 31 };

static uint32_t state = 1;

static uint32_t next_random(void) {
    state ^= state << 13;
    state ^= state >> 17;
    return state ^= state << 5;
}

/* Gains from vector instructions. */
static uint32_t multiply(void) {
    static uint32_t a[SIDE][SIDE], b[SIDE][SIDE], product[SIDE][SIDE];
    uint32_t trace = 0;
    for (int i = 0; i < SIDE; i++)
        for (int j = 0; j < SIDE; j++) a[i][j] = next_random(), b[i][j] = next_random();
    for (int round = 0; round < 4; round++)
        for (int i = 0; i < SIDE; i++)
            for (int k = 0; k < SIDE; k++)
                for (int j = 0; j < SIDE; j++) product[i][j] += a[i][k] * b[k][j];
    for (int i = 0; i < SIDE; i++) trace += product[i][i];
    return trace;
}

static uint32_t items[ITEMS];

static int less(int i, int j) { return items[i] < items[j]; }

static void swap(int i, int j) {
    uint32_t kept = items[i];
    items[i] = items[j];
    items[j] = kept;
}

static void sift(int parent, int end) {
    for (int child; (child = 2 * parent + 1) < end; parent = child) {
        if (child + 1 < end && less(child, child + 1)) child++;
        if (!less(parent, child)) return;
        swap(parent, child);
    }
}

/* Heapsort: small calls, and branches that cannot be predicted. */
static uint32_t median(void) {
    for (int i = 0; i < ITEMS; i++) items[i] = next_random();
    for (int i = ITEMS / 2; i >= 0; i--) sift(i, ITEMS);
    for (int end = ITEMS - 1; end > 0; end--) swap(0, end), sift(0, end);
    return items[ITEMS / 2];
}

/* Nothing but calls. */
static int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

/* Kahan's summation, which is right only if the compiler keeps the order of operations. */
static float harmonic(void) {
    float sum = 0, lost = 0;
    for (int i = 1; i <= TERMS; i++) {
        float term = 1.0f / i - lost, next = sum + term;
        lost = (next - sum) - term;
        sum = next;
    }
    return sum;
}

int main(void) {
    printf("trace %u\n", multiply());
    printf("median %u\n", median());
    printf("fibonacci %d\n", fibonacci(DEPTH));
    printf("harmonic %.4f\n", harmonic());
    return 0;
}
