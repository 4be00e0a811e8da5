// Gives a program the library's functions however it looks them up: by linking, by dlsym or by cuGetProcAddress.
#include "budget.h"
#include "driver.h"

#include <dlfcn.h>
#include <string.h>

// A sanitizer's runtime calls dlsym before it can check anything.
#define UNCHECKED __attribute__((no_sanitize("address", "thread")))

#if defined(__x86_64__)
#define OLDEST_GLIBC "GLIBC_2.2.5"
#else
#define OLDEST_GLIBC "GLIBC_2.17"
#endif

#define AS_NAME(name) #name,
#define AS_ADDRESS(name) name,
static const char *const NAMES[] = {HOOKS(AS_NAME) QUERIES(AS_NAME)};
static void *const HOOK_ADDRESSES[] = {HOOKS(AS_ADDRESS)};
enum { HOOK_COUNT = sizeof HOOK_ADDRESSES / sizeof *HOOK_ADDRESSES };

typedef void *Dlsym(void *handle, const char *name);

UNCHECKED static Dlsym *real_dlsym(void) {
    static Dlsym *_Atomic found;
    if (!found) {
        found = dlvsym(RTLD_NEXT, "dlsym", OLDEST_GLIBC);
    }
    return found;
}

// It holds no lock, because the loader may call it with its own lock held. Two threads find the same address.
void *driver_function(Function function) {
    static void *_Atomic known[FUNCTION_COUNT];
    if (!known[function]) {
        const char *name = NAMES[function];
        void *library = dlopen(name[0] == 'n' ? "libnvidia-ml.so.1" : "libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
        known[function] = library ? real_dlsym()(library, name) : NULL;
    }
    return known[function];
}

// Only an address that is one of the driver's exports is replaced, so each version and stream variant stays right.
static void *hook_for(const char *prefix, void *address) {
    size_t length = strlen(prefix);
    for (int i = 0; address && i < HOOK_COUNT; i++) {
        if (!strncmp(NAMES[i], prefix, length) && address == driver_function(i) && budget_open()) {
            return HOOK_ADDRESSES[i];
        }
    }
    return address;
}

static int index_of_hook(const char *name) {
    int index = HOOK_COUNT - 1;
    while (index >= 0 && strcmp(NAMES[index], name)) {
        index--;
    }
    return index;
}

// RTLD_NEXT and RTLD_DEFAULT search from the caller, whom glibc finds by the return address. So the last line must
// compile to a jump.
EXPORT UNCHECKED __attribute__((optimize("optimize-sibling-calls"))) void *dlsym(void *handle, const char *name) {
    int index = handle == RTLD_NEXT || handle == RTLD_DEFAULT ? -1 : index_of_hook(name);
    if (index >= 0) {
        // The caller's own lookup comes last, so that dlerror reports on it.
        void *real = budget_open() ? driver_function(index) : NULL, *address = real_dlsym()(handle, name);
        return address && address == real ? HOOK_ADDRESSES[index] : address;
    }
    return real_dlsym()(handle, name);
}

static CUresult replace(CUresult result, const char *name, void **function) {
    if (result == CUDA_SUCCESS && name && *name && function) {
        *function = hook_for(name, *function);
    }
    return result;
}

EXPORT CUresult cuGetProcAddress(const char *name, void **function, int version, cuuint64_t flags) {
    return replace(REAL(cuGetProcAddress, name, function, version, flags), name, function);
}

EXPORT CUresult cuGetProcAddress_v2(const char *name, void **function, int version, cuuint64_t flags,
                                    CUdriverProcAddressQueryResult *status) {
    return replace(REAL(cuGetProcAddress_v2, name, function, version, flags, status), name, function);
}
