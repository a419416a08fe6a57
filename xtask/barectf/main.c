/* The peer of ctf-writer's example `packet_speed`, with the same arguments. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "barectf.h"

static struct barectf_default_ctx context;
static uint8_t buffer[64 << 10] __attribute__((aligned(8)));
static uint64_t ticks, packets;

static uint64_t read_clock(void *data) { return ++ticks; }
static int is_full(void *data) { return 0; }
static void open_packet(void *data) { barectf_default_open_packet(&context); }

static void close_packet(void *data) {
    barectf_default_close_packet(&context);
    packets++;
}

int main(int argc, char **argv) {
    if (argc != 3) return 2;
    struct barectf_platform_callbacks callbacks = {
        .default_clock_get_value = read_clock,
        .is_backend_full = is_full,
        .open_packet = open_packet,
        .close_packet = close_packet,
    };
    barectf_init(&context, buffer, sizeof buffer, callbacks, NULL);
    open_packet(NULL);
    uint32_t events = strtoul(argv[2], NULL, 10);
    int is_text = strcmp(argv[1], "text") == 0;
    for (uint32_t a = 0; a < events; a++) {
        if (is_text) barectf_default_trace_text(&context, a, "hello, world");
        else barectf_default_trace_fixed(&context, a, 3 * (uint64_t)a, a);
    }
    close_packet(NULL);
    printf("%llu\n", (unsigned long long)packets);
}
