// Preloaded into Java by loopback.py, on Linux. A TCP socket that asks for every interface gets 127.0.0.1.
// Beam's Java servers take a host name, but bind only its port.

#include <arpa/inet.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

static int is_stream(int descriptor) {
  int type = 0;
  socklen_t size = sizeof type;
  return getsockopt(descriptor, SOL_SOCKET, SO_TYPE, &type, &size) == 0 && type == SOCK_STREAM;
}

int bind(int descriptor, const struct sockaddr *address, socklen_t size) {
  if (address && size == sizeof(struct sockaddr_in) && address->sa_family == AF_INET && is_stream(descriptor)) {
    struct sockaddr_in v4 = *(const struct sockaddr_in *)address;
    if (v4.sin_addr.s_addr == htonl(INADDR_ANY)) v4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    return (int)syscall(SYS_bind, descriptor, &v4, size);
  }
  if (address && size == sizeof(struct sockaddr_in6) && address->sa_family == AF_INET6 && is_stream(descriptor)) {
    // Java's sockets take both versions of IP, and its clients try 127.0.0.1 and not ::1.
    struct sockaddr_in6 v6 = *(const struct sockaddr_in6 *)address;
    int is_any_v4 = IN6_IS_ADDR_V4MAPPED(&v6.sin6_addr) && v6.sin6_addr.s6_addr32[3] == htonl(INADDR_ANY);
    if (is_any_v4 || IN6_IS_ADDR_UNSPECIFIED(&v6.sin6_addr)) inet_pton(AF_INET6, "::ffff:127.0.0.1", &v6.sin6_addr);
    return (int)syscall(SYS_bind, descriptor, &v6, size);
  }
  return (int)syscall(SYS_bind, descriptor, address, size);
}
