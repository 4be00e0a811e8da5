// Makes NVIDIA's runtime look up the driver's functions. It then refuses the simulated driver, which is expected.
#include <stdio.h>

int cudaFree(void *pointer);

int main(void) {
    printf("%d\n", cudaFree(NULL));
    return 0;
}
