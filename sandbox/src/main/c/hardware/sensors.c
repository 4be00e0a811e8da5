#include "hardware/sensors.h"

#include <math.h>

static const uint64_t TICK_NS = 100 * MS, UTILIZATION_TICK_NS = 200 * MS;
static const double NVLINK_BYTES_PER_S = 20e9, PCIE_BYTES_PER_S = 1.5e9;

// Fitted to an A100, as are GpuCompute's draw and clocked share. The benchmarks' FittedA100 has the same figures.
static const double KNEE = 0.955, VOLTAGE_FLOOR = 0.829, VOLTAGE_SLOPE = 0.971;

const PhaseLoad PHASE_LOADS[PHASE_COUNT] = {
    [IDLE] = {.name = "Idle"},
    [DATA_LOADING] = {.name = "DataLoading", .busy = 0.08, .draw = 0.10, .cores = 2, .io_wait = 0.7},
    [GPU_COMPUTE] = {.name = "GpuCompute", .busy = 0.98, .draw = 0.897, .clocked = 0.887},
    [NCCL_COLLECTIVE] = {.name = "NcclCollective", .busy = 1, .draw = 0.14, .linked = 1},
    [OPTIMIZER_STEP] = {.name = "OptimizerStep", .busy = 0.70, .draw = 0.45, .clocked = 0.3, .cores = 3},
};

const PhaseLoad *context_load(const Context *context, uint64_t now_ns) {
    return &PHASE_LOADS[now_ns < context->phase_until_ns ? context->phase : IDLE];
}

static PhaseLoad card_load(const Card *card) {
    PhaseLoad sum = {0};
    for (uint32_t i = 0; i < card->context_count; i++) {
        const PhaseLoad *load = context_load(&card->contexts[i], card->sensors.now_ns);
        sum.busy = fmin(1, sum.busy + load->busy);
        sum.draw = fmin(1, sum.draw + load->draw);
        sum.linked = fmin(1, sum.linked + load->linked);
    }
    return sum;
}

// Above the knee a higher clock adds nothing.
static double clock_share(const Model *model, uint32_t clock_mhz) {
    return fmin(1, clock_mhz / (KNEE * model->max_mhz));
}

static double watts(const Model *model, double draw, uint32_t clock_mhz) {
    double share = clock_share(model, clock_mhz), voltage = fmax(VOLTAGE_FLOOR, 1 - VOLTAGE_SLOPE * (1 - share));
    return model->idle_w + (model->default_w - model->idle_w) * draw * share * voltage * voltage;
}

double step_stretch(const PhaseLoad *load, const Model *model, uint32_t clock_mhz) {
    return 1 + load->clocked * (1 / clock_share(model, clock_mhz) - 1);
}

uint32_t card_clock_mhz(const Card *card, const Model *model) {
    PhaseLoad load = card_load(card);
    // A real GPU also keeps its clock up for a process that is idle.
    uint32_t clock = card->context_count > 0 ? card->clock_ceiling_mhz : card->clock_floor_mhz;
    while (clock > model->min_mhz && watts(model, load.draw, clock) * 1000 > card->power_limit_mw) {
        clock -= CLOCK_STEP_MHZ;
    }
    return clock;
}

void sensors_reset(Sensors *sensors, const Model *model, uint64_t now_ns) {
    *sensors = (Sensors){.now_ns = now_ns, .instant_w = model->idle_w, .clock_mhz = model->min_mhz};
    sensors->tick_j = (double)model->idle_w * (now_ns % TICK_NS) / SECOND;
    for (int i = 0; i < POWER_TICKS; i++) {
        sensors->recent_w[i] = model->idle_w;
    }
}

static void end_tick(Sensors *sensors) {
    sensors->instant_w = sensors->tick_j * SECOND / TICK_NS;
    sensors->recent_w[sensors->now_ns / TICK_NS % POWER_TICKS] = sensors->instant_w;
    sensors->tick_j = 0;
    if (sensors->now_ns % UTILIZATION_TICK_NS == 0) {
        sensors->utilization_percent = lround(100 * sensors->tick_busy / UTILIZATION_TICK_NS);
        sensors->tick_busy = 0;
    }
}

// Every change of load happens under the node's lock, after this has run, so the load is known for the whole gap.
void sensors_advance(Card *card, const Model *model, uint64_t now_ns) {
    Sensors *sensors = &card->sensors;
    while (sensors->now_ns < now_ns) {
        uint64_t tick_end = (sensors->now_ns / TICK_NS + 1) * TICK_NS;
        uint64_t span_ns = (tick_end < now_ns ? tick_end : now_ns) - sensors->now_ns;
        PhaseLoad load = card_load(card);
        sensors->clock_mhz = card_clock_mhz(card, model);
        double joules = watts(model, load.draw, sensors->clock_mhz) * span_ns / SECOND;
        double link_bytes_per_s = model->has_nvlink ? NVLINK_BYTES_PER_S : PCIE_BYTES_PER_S;
        sensors->link_bytes += load.linked * link_bytes_per_s * span_ns / SECOND;
        sensors->energy_j += joules;
        sensors->tick_j += joules;
        sensors->tick_busy += load.busy * span_ns;
        sensors->now_ns += span_ns;
        if (sensors->now_ns == tick_end) {
            end_tick(sensors);
        }
    }
}

double sensors_average_w(const Sensors *sensors) {
    double sum = 0;
    for (int i = 0; i < POWER_TICKS; i++) {
        sum += sensors->recent_w[i];
    }
    return sum / POWER_TICKS;
}
