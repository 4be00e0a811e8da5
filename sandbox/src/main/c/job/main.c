// berth-sim: acts as an ML job.
#include "hardware/sensors.h"
#include "job/files.h"
#include "job/gpus.h"
#include "job/options.h"
#include "job/record.h"

#include <err.h>
#include <inttypes.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    Options options;
    uint64_t step, held_mib, next_growth_ns, spell_end_ns, next_renewal_ns;
    int spell;
    double stretch, work_ns;
} Job;

static volatile sig_atomic_t checkpoint_asked;
static sigset_t waiting_mask;

static void on_checkpoint_signal(int number) {
    (void)number;
    checkpoint_asked = 1;
}

// Without a handler, the first process of a container would ignore SIGTERM.
static void on_term(int number) { _exit(128 + number); }

// SIGUSR1 gets through only inside ppoll, so it cannot slip in between a look at the flag and a sleep.
static void set_up_signals(const Options *options) {
    sigset_t held;
    sigemptyset(&waiting_mask);
    sigemptyset(&held);
    if (options->state) {
        sigaddset(&held, SIGUSR1);
        signal(SIGUSR1, on_checkpoint_signal);
    }
    sigprocmask(SIG_SETMASK, &held, NULL);
    signal(SIGTERM, options->ignore_term ? SIG_IGN : on_term);
}

static void pause_until(const Job *job, uint64_t deadline_ns) {
    uint64_t now = monotonic_ns(), left = deadline_ns > now ? deadline_ns - now : 0;
    if (job->options.record) {
        record_signal(left);
    } else {
        ppoll(NULL, 0, &(struct timespec){left / SECOND, left % SECOND}, &waiting_mask);
    }
}

static uint64_t earlier(uint64_t a, uint64_t b) { return a < b ? a : b; }

static void checkpoint(Job *job) {
    checkpoint_asked = 0;
    if (job->options.trace) {
        printf("signalled at %" PRIu64 "\n", monotonic_ns());
    }
    gpus_run(IDLE);
    job->next_renewal_ns = 0;
    for (uint64_t done = monotonic_ns() + job->options.checkpoint_ns; monotonic_ns() < done;) {
        pause_until(job, done);
    }
    if (!store_step(job->options.state, job->step)) {
        err(1, "cannot store the checkpoint in %s", job->options.state);
    }
    printf("checkpoint %" PRIu64 "\n", job->step);
    record("checkpoint %" PRIu64, job->step);
    report(job->options.checkpoint_file, job->step);
    if (job->options.exit_on_checkpoint) {
        exit(0);
    }
}

static void allocate(Job *job, uint64_t mib) {
    if (gpus_allocate(job->options.kind, job->options.managed, mib)) {
        job->held_mib += mib;
    } else if (!job->options.ignore_oom) {
        exit(1);
    }
}

// Does whatever is due on the cards, and returns when the next thing is.
static uint64_t tend_gpus(Job *job, uint64_t now) {
    const Options *options = &job->options;
    for (; now >= job->next_growth_ns; job->next_growth_ns += SECOND) {
        allocate(job, options->grow_mib);
        if (options->trace) {
            printf("holds %" PRIu64 " MiB at %" PRIu64 "\n", job->held_mib, now);
        }
    }
    while (now >= job->spell_end_ns) {
        job->spell = (job->spell + 1) % options->spell_count;
        job->spell_end_ns += options->spells[job->spell].length_ns;
        job->next_renewal_ns = 0;
    }
    if (now >= job->next_renewal_ns) {
        Phase phase = options->spells[job->spell].phase;
        Pace pace = gpus_run(phase);
        job->stretch = pace.stretch;
        job->work_ns += pace.held_ns / pace.stretch;
        act_on_host(PHASE_LOADS[phase].cores, PHASE_LOADS[phase].io_wait, now);
        job->next_renewal_ns = now + (PHASE_LOADS[phase].cores > 0 ? 100 : 500) * MS;
    }
    return earlier(job->next_growth_ns, earlier(job->spell_end_ns, job->next_renewal_ns));
}

static void run_step(Job *job) {
    job->work_ns = job->options.step_ns;
    do {
        gpus_wait(job->options.spells[job->spell].phase);
        uint64_t start = monotonic_ns(), due = tend_gpus(job, start);
        pause_until(job, earlier(due, start + (uint64_t)(fmax(0, job->work_ns) * job->stretch)));
        job->work_ns -= (monotonic_ns() - start) / job->stretch;
        gpus_wait(job->options.spells[job->spell].phase);
        if (checkpoint_asked) {
            checkpoint(job);
        }
    } while (job->work_ns > 0);
    job->step++;
    printf("step %" PRIu64 "\n", job->step);
    record("step %" PRIu64, job->step);
    report("progress", job->step);
}

int main(int argc, char **argv) {
    setvbuf(stdout, NULL, _IOLBF, 0);
    Job job = {.options = parse_options(argc, argv)};
    const Options *options = &job.options;
    set_up_signals(options);
    job.step = options->state ? load_step(options->state) : 0;
    bool has_gpus = gpus_open();
    if (options->record) {
        record_start(options->record, job.step, gpus_uuids());
    }
    if (has_gpus) {
        allocate(&job, options->vram_mib);
    } else if (options->vram_mib || options->grow_mib) {
        errx(1, "no GPU is visible to this process");
    }
    uint64_t now = monotonic_ns();
    job.next_growth_ns = options->grow_mib ? now + SECOND : UINT64_MAX;
    job.spell_end_ns = now + options->spells[0].length_ns;
    while (job.step < options->steps) {
        run_step(&job);
    }
    gpus_run(IDLE);
    return 0;
}
