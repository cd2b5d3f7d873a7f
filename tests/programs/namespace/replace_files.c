// replace_files NEW OLD... -- COMMAND...: runs the command in a mount namespace where each NEW is seen in place of OLD.
// mount(8) cannot do this for glibc, since it could not start again once the first of its files was replaced.
#define _GNU_SOURCE
#include <err.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <unistd.h>

static void write_file(const char *path, const char *format, unsigned id) {
    FILE *file = fopen(path, "w");
    if (!file || fprintf(file, format, id, id) < 0 || fclose(file)) err(1, "%s", path);
}

int main(int count, char **words) {
    unsigned user = geteuid(), group = getegid();
    if (unshare(user ? CLONE_NEWNS | CLONE_NEWUSER : CLONE_NEWNS)) err(1, "unshare");
    if (user) {
        write_file("/proc/self/setgroups", "deny", 0);
        write_file("/proc/self/uid_map", "%u %u 1", user);
        write_file("/proc/self/gid_map", "%u %u 1", group);
    }
    if (mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL)) err(1, "/");
    for (words++; strcmp(*words, "--"); words += 2) {
        if (mount(words[0], words[1], NULL, MS_REC | MS_BIND, NULL)) err(1, "%s on %s", words[0], words[1]);
    }
    execvp(words[1], words + 1);
    err(1, "%s", words[1]);
}
