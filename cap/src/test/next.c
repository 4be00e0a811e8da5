// Wraps getppid as profilers wrap functions. If RTLD_NEXT searched from the cap, the wrapper would find itself.
#include <dlfcn.h>
#include <unistd.h>

pid_t getppid(void) {
    pid_t (*next)(void) = dlsym(RTLD_NEXT, "getppid");
    return next == getppid ? -1 : 4242;
}
