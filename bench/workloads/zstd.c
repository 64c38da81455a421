// Compresses standard input in many ways, checks each way back, and prints sizes and hashes.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "zstd.h"

enum { ROOM = 1 << 21, DICTIONARY = 1 << 15, CHUNK = 5000 };

static unsigned char plain[ROOM], packed[ROOM], unpacked[ROOM];

static size_t must(size_t result) {
  if (!ZSTD_isError(result)) return result;
  fprintf(stderr, "%s\n", ZSTD_getErrorName(result));
  exit(1);
}

// Text, then a table of small numbers, noise, and a run of zeros.
static size_t make_input(void) {
  size_t size = fread(plain, 1, 50000, stdin);
  uint32_t noise = 1;
  for (int i = 0; i < 80000; i++) {
    noise = noise * 1664525 + 1013904223;
    plain[size++] = i < 60000 ? (i >> (i % 4 * 4)) + (noise >> 30) : noise >> 24;
  }
  return size + 20000;
}

static size_t compress(size_t size, int level, int dictionary, size_t chunk) {
  ZSTD_CCtx *context = ZSTD_createCCtx();
  must(ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, level));
  must(ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1));
  must(ZSTD_CCtx_setParameter(context, ZSTD_c_enableLongDistanceMatching, level % 3 == 0));
  must(ZSTD_CCtx_setPledgedSrcSize(context, size));
  must(ZSTD_CCtx_loadDictionary(context, plain + DICTIONARY, dictionary));
  ZSTD_outBuffer out = {packed, ROOM, 0};
  for (ZSTD_inBuffer in = {plain, 0, 0}; in.pos < size;) {
    in.size = in.pos + chunk < size ? in.pos + chunk : size;
    must(ZSTD_compressStream2(context, &out, &in, in.size < size ? ZSTD_e_continue : ZSTD_e_end));
  }
  ZSTD_freeCCtx(context);
  return out.pos;
}

static size_t decompress(size_t size, int dictionary, size_t chunk) {
  ZSTD_DCtx *context = ZSTD_createDCtx();
  must(ZSTD_DCtx_loadDictionary(context, plain + DICTIONARY, dictionary));
  ZSTD_outBuffer out = {unpacked, ROOM, 0};
  for (ZSTD_inBuffer in = {packed, 0, 0}; in.pos < size;) {
    in.size = in.pos + chunk < size ? in.pos + chunk : size;
    must(ZSTD_decompressStream(context, &out, &in));
  }
  ZSTD_freeDCtx(context);
  return out.pos;
}

static void there_and_back(size_t size, int level, int dictionary, size_t chunk) {
  size_t packed_size = compress(size, level, dictionary, chunk);
  memset(unpacked, 0xff, size);
  if (decompress(packed_size, dictionary, chunk) != size || memcmp(plain, unpacked, size)) {
    fprintf(stderr, "level %d does not come back\n", level);
    exit(1);
  }
  uint64_t hash = 0;
  for (size_t i = 0; i < packed_size; i++) hash = (hash ^ packed[i]) * 0x100000001b3;
  printf("level %d, dictionary %d: %zu -> %zu, %016llx\n", level, dictionary, size, packed_size,
         (unsigned long long)hash);
}

int main(void) {
  size_t size = make_input();
  for (int level = -2; level <= 19; level++) {
    there_and_back(size, level, 0, level % 2 ? ROOM : CHUNK);
    there_and_back(6000, level, DICTIONARY, ROOM);
    there_and_back(20000, level, DICTIONARY, CHUNK);
    there_and_back(300, level, 0, 7);
  }
  return 0;
}
