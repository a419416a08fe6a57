// `app THREADS ROUNDS` works, and then prints how often it has called each function.
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "calls.h"

// The steps of busy work in each function.
#ifndef PARSE_STEPS
#define PARSE_STEPS 10
#endif
#ifndef RENDER_STEPS
#define RENDER_STEPS 10
#endif

#define SPIN(steps) for (volatile unsigned step = 0; step < (steps); step = step + 1)

static Calls *counted;
static unsigned rounds;
static unsigned (*plugin_step)(unsigned);

extern "C" UNTRACED void count_call(Calls *calls) {
    if (__atomic_fetch_add(&calls->count, 1, __ATOMIC_RELAXED) == 0)
        calls->next = __atomic_exchange_n(&counted, calls, __ATOMIC_RELAXED);
}

struct Parser {
    unsigned sum;

    TRACED void parse(unsigned token) {
        COUNT("Parser::parse(unsigned int)");
        SPIN(PARSE_STEPS);
        sum += geometry::area(token, sum);
    }
};

template <int Scale> TRACED unsigned render(unsigned value) {
    COUNT("unsigned int render<2>(unsigned int)");
    SPIN(RENDER_STEPS);
    return Scale * plugin_step(value);
}

TRACED void *work(void *) {
    COUNT("work(void*)");
    Parser parser = {1};
    for (unsigned round = 0; round < rounds; round++) {
        parser.parse(round);
        if (round % 2 == 0)
            parser.sum += render<2>(round);
    }
    return nullptr;
}

UNTRACED int main(int argc, char **argv) {
    void *plugin = dlopen("libplugin.so", RTLD_NOW);
    pthread_t threads[8];
    int count = argc == 3 ? atoi(argv[1]) : 0;
    if (!plugin || count < 1 || count > 8)
        return 2;
    plugin_step = (unsigned (*)(unsigned))dlsym(plugin, "plugin_step");
    rounds = atoi(argv[2]);
    for (int index = 0; index < count; index++)
        pthread_create(&threads[index], nullptr, work, nullptr);
    for (int index = 0; index < count; index++)
        pthread_join(threads[index], nullptr);
    for (Calls *calls = counted; calls; calls = calls->next)
        printf("%s\t%lu\n", calls->name, calls->count);
}
