// What small C programs do that a JIT can get wrong.
#include <complex.h>
#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct { float x, y, z; } Point;
typedef struct { char name[13]; short n; } Odd;
typedef struct { long a; double b; } Mixed;
typedef struct { long cells[5]; } Large;
typedef struct { int low : 3; unsigned mid : 21; long high : 37; } __attribute__((packed)) Fields;

static Point turn(Point p) { return (Point){p.y, p.z, p.x}; }
static Mixed mix(Mixed m, Odd odd) { return (Mixed){m.a + odd.n, m.b * strlen(odd.name)}; }
static Large grow(Large large, int by) { large.cells[by] += by; return large; }
static int by_size(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }

static void say(const char *format, ...) {
  va_list list, copy;
  va_start(list, format);
  va_copy(copy, list);
  printf("%d: ", vsnprintf(NULL, 0, format, copy));
  vprintf(format, list);
  va_end(copy);
  va_end(list);
}

static double sum(int count, ...) {
  va_list list;
  va_start(list, count);
  double total = 0;
  while (count--) {
    Mixed m = va_arg(list, Mixed);
    total += m.a * m.b + va_arg(list, Large).cells[4];
  }
  va_end(list);
  return total;
}

static jmp_buf escape;
static void dive(int depth) { depth ? dive(depth - 1) : longjmp(escape, 7); }

static long triangle(int n) {
  long total = 0;
  for (int size = 1; size <= n; size++) {
    int row[size];
    for (int i = 0; i < size; i++) row[i] = i;
    total += row[size - 1];
  }
  return total;
}

static int interpret(const char *code) {
  static void *const steps[] = {&&stop, &&add, &&twice};
  int x = 0;
next: goto *steps[*code++ - '0'];
add: x++; goto next;
twice: x *= 2; goto next;
stop: return x;
}

static const char *const words[] = {"zero", "one" + 1, 0};
static struct Node { struct Node *next; int (*step)(int); } ring[2] = {{&ring[1], toupper}, {ring, abs}};
static int started;
__attribute__((constructor)) static void start(void) { started = 1; }
__attribute__((destructor)) static void stop(void) { puts("stopped"); }
static void leave(void) { puts("left"); }

int main(int argc, char **argv) {
  atexit(leave);
  for (int i = 1; i < argc; i++) puts(argv[i]);
  int lines = 0;
  for (int c; (c = getchar()) != EOF;) lines += c == '\n';
  printf("%d lines, started %d, %s %c\n", lines, started, words[1], ring[1].next->step('a'));

  Point p = turn((Point){1, 2, argc});
  Mixed m = mix((Mixed){4, 0.5}, (Odd){"twelve bytes", -9});
  Large large = grow((Large){{1, 2, 3, 4, 5}}, 4);
  say("%g %g %g %ld %.1f %ld %s %d %d %d\n", p.x, p.y, p.z, m.a, m.b, large.cells[4], "and", 1, 2, 3);
  printf("%g\n", sum(6, m, large, m, large, m, large, m, large, m, large, m, large));

  int numbers[] = {5, -3, 9, argc, 0};
  qsort(numbers, 5, sizeof *numbers, by_size);
  ldiv_t parts = ldiv(numbers[4], 4);
  printf("%d %ld %ld %ld %d\n", numbers[0], parts.quot, parts.rem, triangle(100), interpret("1212210"));

  volatile int tries = 0;
  int code = setjmp(escape);
  if (++tries < 3) dive(5);
  errno = 0;
  strtol("99999999999999999999", 0, 10);
  printf("%d after %d, %d\n", code, tries, errno == ERANGE);

  Fields fields = {-argc, 1 << 20, -5000000000};
  fields.mid += fields.low;
  unsigned __int128 wide = (unsigned __int128)-argc / 1000003;
  _BitInt(37) narrow = fields.high * 100;
  long product;
  int overflows = __builtin_mul_overflow(fields.high, (unsigned long)wide, &product);
  printf("%u %lx %g %ld %d %ld\n", fields.mid, (long)(wide >> 64), (double)wide, (long)narrow, overflows, product);

  atomic_int counter = 5;
  int expected = 7;
  counter += 2;
  float complex z = csqrtf(argc * I - 4) * (argc + 2 * I);
  printf("%d %d\n", atomic_compare_exchange_strong(&counter, &expected, 1), __builtin_popcount(lines));
  printf("%.5f %.5f %.9f %d\n", crealf(z), cimagf(z), pow(sin(argc), 2.5) + fmod(lines, 0.7), isnormal(1e-310 * argc));
  return 0;
}
