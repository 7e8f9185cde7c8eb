"""The flags and limits of x86-64 Linux for files and descriptors."""

import sys

STANDARD_FDS = range(3)
STDIN_FD, STDOUT_FD, STDERR_FD = STANDARD_FDS
AT_FDCWD = -100  # as a directory's descriptor: the working directory
AT_REMOVEDIR = 0x200

O_RDONLY, O_WRONLY, O_RDWR = range(3)
O_CREAT = 0o100
O_EXCL = 0o200
O_TRUNC = 0o1000
O_APPEND = 0o2000
O_NONBLOCK = 0o4000
O_DSYNC = 0o10000
O_DIRECT = 0o40000
O_DIRECTORY = 0o200000
O_NOFOLLOW = 0o400000
O_SYNC = 0o4010000

F_OK, W_OK = 0, 2
SEEK_SET, SEEK_CUR = 0, 1

POLLIN, POLLOUT, POLLERR, POLLHUP, POLLNVAL = 0x1, 0x4, 0x8, 0x10, 0x20

PATH_MAX = 4096
PIPE_BUF = 4096 if sys.platform == "linux" else 512  # what a writable pipe of this host is sure to accept
