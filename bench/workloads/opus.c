// Encodes and decodes a made-up signal in each of the codec's modes, and prints sizes and hashes.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "include/opus.h"

enum { FRAMES = 12, LONGEST = 2 * 960 };

static int must(int result) {
  if (result >= 0) return result;
  fprintf(stderr, "%s\n", opus_strerror(result));
  exit(1);
}

// A gliding buzz like a voice, a steady tone, and bursts of noise.
static int16_t sample(uint32_t time, int channel) {
  static uint32_t noise = 1;
  noise = noise * 1664525 + 1013904223;
  int buzz = (int16_t)(time * (200 + time / 300)), tone = abs((int16_t)(time * (1500 << channel)));
  return buzz / 4 + tone / 4 + ((int32_t)noise >> (time % 5000 < 400 ? 19 : 25));
}

static void there_and_back(int application, int rate, int channels, int bits, int complexity) {
  OpusEncoder *encoder = opus_encoder_create(rate, channels, application, NULL);
  OpusDecoder *decoder = opus_decoder_create(rate, channels, NULL);
  must(opus_encoder_ctl(encoder, OPUS_SET_BITRATE(bits)));
  must(opus_encoder_ctl(encoder, OPUS_SET_COMPLEXITY(complexity)));
  int length = rate / 50, total = 0;
  uint64_t hash = 0;
  for (int frame = 0; frame < FRAMES; frame++) {
    int16_t sound[LONGEST];
    unsigned char packet[1500];
    for (int i = 0; i < length * channels; i++)
      sound[i] = sample(frame * length + i / channels, i % channels);
    int size = must(opus_encode(encoder, sound, length, packet, sizeof packet));
    // One packet is lost, and the decoder makes it up.
    must(opus_decode(decoder, frame == 8 ? NULL : packet, size, sound, length, 0));
    for (int i = 0; i < length * channels; i++) hash = (hash ^ sound[i]) * 0x100000001b3;
    total += size;
  }
  printf("%d Hz, %d channels, %d bit/s: %d bytes, %016llx\n", rate, channels, bits, total,
         (unsigned long long)hash);
  opus_encoder_destroy(encoder);
  opus_decoder_destroy(decoder);
}

int main(void) {
  for (int complexity = 1; complexity <= 10; complexity += 9) {
    there_and_back(OPUS_APPLICATION_VOIP, 8000, 1, 9000, complexity);
    there_and_back(OPUS_APPLICATION_VOIP, 16000, 2, 24000, complexity);
    there_and_back(OPUS_APPLICATION_VOIP, 48000, 1, 28000, complexity);
    there_and_back(OPUS_APPLICATION_AUDIO, 48000, 2, 128000, complexity);
    there_and_back(OPUS_APPLICATION_RESTRICTED_LOWDELAY, 48000, 2, 48000, complexity);
  }
  return 0;
}
