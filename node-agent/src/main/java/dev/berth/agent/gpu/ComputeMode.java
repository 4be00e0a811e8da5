package dev.berth.agent.gpu;

/** How many processes may compute on a GPU at once. An administrator sets it with {@code nvidia-smi -c}. */
public enum ComputeMode {
    DEFAULT,
    EXCLUSIVE_PROCESS,
    PROHIBITED
}
