"""Allocates through NVIDIA's cuda-bindings, and prints each result."""

from cuda.bindings import driver

MIB = 1 << 20

driver.cuInit(0)
_, context = driver.cuDevicePrimaryCtxRetain(0)
driver.cuCtxSetCurrent(context)
_, free, total = driver.cuMemGetInfo()
print(
    free // MIB,
    total // MIB,
    driver.cuMemAlloc(900 * MIB)[0].name,
    driver.cuMemAlloc(900 * MIB)[0].name,
)
