#include "job/options.h"
#include "hardware/sensors.h"

#include <ctype.h>
#include <err.h>
#include <getopt.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char USAGE[] = "Usage: berth-sim [OPTION]...\n"
                            "Acts as an ML job on the simulated GPUs in NVIDIA_VISIBLE_DEVICES.\n\n"
                            "  --vram SIZE           hold this much on each GPU, such as 10Gi\n"
                            "  --grow SIZE           take this much more each second\n"
                            "  --steps N             end after step N (default: never)\n"
                            "  --step-ms N           the length of a step (default: 100)\n"
                            "  --phases LIST         cycle through, say, GpuCompute:20s,DataLoading:10s\n"
                            "  --state FILE          store the step there on SIGUSR1, and resume from it\n"
                            "  --checkpoint-ms N     the time that a checkpoint takes (default: 0)\n"
                            "  --rank N              acknowledge it in $BERTH_DIR/checkpoint.N, as one of several\n"
                            "  --exit-on-checkpoint  exit with status 0 after a checkpoint\n"
                            "  --ignore-term         ignore SIGTERM\n"
                            "  --ignore-oom          keep running on what it holds when an allocation is refused\n"
                            "  --trace               print when it grows and when SIGUSR1 comes, in ns\n"
                            "  --record FILE         append its grant, steps, signals and end there, with times\n"
                            "  --managed             take its memory as CUDA managed memory\n"
                            "  --graphics, --mps     be listed as a graphics or an MPS process\n";

typedef struct {
    const char *suffix;
    double factor;
} Unit;

static const Unit SIZES[] = {{"Mi", 1},        {"MiB", 1},       {"Gi", 1024}, {"GiB", 1024},
                             {"M", 1e6 / MIB}, {"G", 1e9 / MIB}, {NULL, 0}};
static const Unit TIMES[] = {{"ms", MS}, {"s", SECOND}, {"m", 60 * SECOND}, {"h", 3600 * SECOND}, {NULL, 0}};

static uint64_t quantity(const char *flag, const char *text, const Unit *units, const char *example) {
    char *suffix;
    double value = strtod(text, &suffix);
    for (const Unit *unit = units; isdigit((unsigned char)*text) && unit->suffix; unit++) {
        if (!strcasecmp(suffix, unit->suffix) && value * unit->factor < 1e17) {
            return ceil(value * unit->factor);
        }
    }
    errx(2, "%s: '%s' is not a value such as %s", flag, text, example);
}

static uint64_t whole(const char *flag, const char *text) {
    if (!*text || strlen(text) > 10 || text[strspn(text, "0123456789")]) {
        errx(2, "%s: '%s' is not a whole number such as 100", flag, text);
    }
    return strtoull(text, NULL, 10);
}

static void parse_spells(Options *options, const char *text) {
    char *copy = strdup(text), *rest = copy;
    options->spell_count = 0;
    for (char *length; (length = strsep(&rest, ","));) {
        const char *name = strsep(&length, ":");
        Phase phase = IDLE;
        while (phase < PHASE_COUNT && strcasecmp(name, PHASE_LOADS[phase].name)) {
            phase++;
        }
        if (phase == PHASE_COUNT) {
            errx(2, "--phases: '%s' is not Idle, DataLoading, GpuCompute, NcclCollective or OptimizerStep", name);
        }
        uint64_t length_ns = quantity("--phases", length ? length : "", TIMES, "20s");
        if (!length_ns || options->spell_count == MAX_SPELLS) {
            errx(2, "--phases: give at most %d phases, each longer than zero", MAX_SPELLS);
        }
        options->spells[options->spell_count++] = (Spell){phase, length_ns};
    }
    free(copy);
}

Options parse_options(int argc, char **argv) {
    static const struct option FLAGS[] = {
        {"vram", required_argument, NULL, 'v'},
        {"grow", required_argument, NULL, 'g'},
        {"steps", required_argument, NULL, 'n'},
        {"step-ms", required_argument, NULL, 'l'},
        {"phases", required_argument, NULL, 'p'},
        {"state", required_argument, NULL, 's'},
        {"checkpoint-ms", required_argument, NULL, 'c'},
        {"rank", required_argument, NULL, 'k'},
        {"exit-on-checkpoint", no_argument, NULL, 'e'},
        {"ignore-term", no_argument, NULL, 'i'},
        {"ignore-oom", no_argument, NULL, 'o'},
        {"trace", no_argument, NULL, 't'},
        {"record", required_argument, NULL, 'r'},
        {"graphics", no_argument, NULL, 'G'},
        {"mps", no_argument, NULL, 'M'},
        {"managed", no_argument, NULL, 'm'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    Options options = {.steps = UINT64_MAX,
                       .step_ns = 100 * MS,
                       .checkpoint_file = "checkpoint",
                       .spells = {{GPU_COMPUTE, SECOND}},
                       .spell_count = 1};
    for (int flag; (flag = getopt_long(argc, argv, "h", FLAGS, NULL)) != -1;) {
        switch (flag) {
        case 'v':
            options.vram_mib = quantity("--vram", optarg, SIZES, "10Gi or 512Mi");
            break;
        case 'g':
            options.grow_mib = quantity("--grow", optarg, SIZES, "1Gi or 512Mi");
            break;
        case 'n':
            options.steps = whole("--steps", optarg);
            break;
        case 'l':
            options.step_ns = whole("--step-ms", optarg) * MS;
            break;
        case 'p':
            parse_spells(&options, optarg);
            break;
        case 's':
            options.state = optarg;
            break;
        case 'c':
            options.checkpoint_ns = whole("--checkpoint-ms", optarg) * MS;
            break;
        case 'k':
            snprintf(options.checkpoint_file, sizeof options.checkpoint_file, "checkpoint.%" PRIu64,
                     whole("--rank", optarg));
            break;
        case 'e':
            options.exit_on_checkpoint = true;
            break;
        case 'i':
            options.ignore_term = true;
            break;
        case 'o':
            options.ignore_oom = true;
            break;
        case 't':
            options.trace = true;
            break;
        case 'r':
            options.record = optarg;
            break;
        case 'm':
            options.managed = true;
            break;
        case 'G':
            options.kind = GRAPHICS;
            break;
        case 'M':
            options.kind = MPS;
            break;
        case 'h':
            fputs(USAGE, stdout);
            exit(0);
        default:
            errx(2, "see berth-sim --help");
        }
    }
    if (optind < argc) {
        errx(2, "unexpected argument '%s'; see berth-sim --help", argv[optind]);
    }
    return options;
}
