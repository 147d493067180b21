// Preloaded into `ptc` under qemu, so that its workers are started under qemu too. The kernel does that by itself only
// where binfmt_misc has been set up, which needs root and changes the whole machine.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <limits.h>
#include <spawn.h>
#include <string.h>
#include <unistd.h>

int posix_spawnp(pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,
                 const posix_spawnattr_t *attributes, char *const arguments[], char *const environment[]) {
    __typeof__(posix_spawnp) *spawn = dlsym(RTLD_NEXT, "posix_spawnp");
    if (strcmp(arguments[0], "ptc-worker") != 0) {
        return spawn(pid, file, actions, attributes, arguments, environment);
    }
    // In the new process, /proc/self/exe would be qemu.
    char target[PATH_MAX] = {0};
    char *worker = readlink(file, target, sizeof target - 1) > 0 ? target : (char *)file;
    char *emulated[] = {QEMU, "-L", SYSROOT, "-0", arguments[0], worker, NULL};
    return spawn(pid, QEMU, actions, attributes, emulated, environment);
}
