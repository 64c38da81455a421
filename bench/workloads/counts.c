// Writes the counters of an instrumented module to the file `counts` when the program ends.
#include <stdio.h>

extern long long block_counts[], block_total;

__attribute__((destructor)) static void write_counts(void) {
  FILE *file = fopen("counts", "w");
  for (long long i = 0; i < block_total; i++) fprintf(file, "%lld\n", block_counts[i]);
  fclose(file);
}
