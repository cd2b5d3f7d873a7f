// Shared memory outgrows a small /dev/shm, as a data loader's does in a container.
//
// under: unshare --map-root-user --mount
// signal: SIGBUS BUS_ADRERR
// cause: filesystem-full
// no-finding: truncated-file
// brief: no room for a page of the mapped file /dev/shm/batch
// brief: --shm-size
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <unistd.h>

int main(void) {
    size_t size = 1 << 20;
    if (mount("tmpfs", "/dev/shm", "tmpfs", 0, "size=64k"))
        return 1;
    int file = shm_open("batch", O_CREAT | O_RDWR, 0600);
    shm_unlink("batch");
    if (ftruncate(file, size))
        return 1;
    memset(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0), 1, size);
}
