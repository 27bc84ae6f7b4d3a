/* For LD_PRELOAD: a kernel that leaves TCP_INFO's count of acknowledged bytes at 0, as gVisor does.
 */
#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/syscall.h>
#include <unistd.h>

int getsockopt(int fd, int level, int optname, void *optval, socklen_t *optlen) {
    int result = (int)syscall(SYS_getsockopt, fd, level, optname, optval, optlen);
    if (result == 0 && level == IPPROTO_TCP && optname == TCP_INFO)
        ((struct tcp_info *)optval)->tcpi_bytes_acked = 0;
    return result;
}
