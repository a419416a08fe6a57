/* `paced COUNT` records so many events on each of two threads, in bursts, and then runs on until its
 * standard input ends. Built with -DREQUESTS, it brings a tracepoint of its own. */
#ifdef REQUESTS
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "request.h"
#define RECORD(id) lttng_ust_tracepoint(bench, request, id, id % 1500, "10.0.0.1:443")
#else
#include <lttng/tracef.h>
#define RECORD(id) lttng_ust_tracef("line %d", id)
#endif

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void *record(void *count)
{
    for (int id = 0; id < *(int *)count; id++) {
        RECORD(id);
        if (id % 50 == 0)
            usleep(5000);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    int count = atoi(argv[1]);
    pthread_t other;
    if (pthread_create(&other, NULL, record, &count) != 0)
        return 1;
    record(&count);
    pthread_join(other, NULL);
    while (getchar() != EOF)
        ;
    return 0;
}
