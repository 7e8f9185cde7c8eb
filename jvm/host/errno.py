"""Linux's error numbers, as far as code outside a back end names them."""

import os
import sys
lazy import errno as host_errno

lazy from jvm.host.error_table import LINUX_ERRORS

ENOENT = 2
EINTR = 4
EIO = 5
EBADF = 9
ECHILD = 10
EAGAIN = 11
ENOMEM = 12
EACCES = 13
EXDEV = 18
ENOTDIR = 20
EISDIR = 21
EINVAL = 22
ENAMETOOLONG = 36
ENOSYS = 38
EPROTO = 71
EBADMSG = 74
EOPNOTSUPP = 95
EADDRINUSE = 98
EADDRNOTAVAIL = 99
ENOTCONN = 107
ETIMEDOUT = 110
ECONNREFUSED = 111
EHOSTUNREACH = 113
EINPROGRESS = 115
ECANCELED = 125


def create_os_error(number: int) -> OSError:
    """Return the OSError for Linux's error `number`, with the class and the message that it has on Linux."""
    if sys.platform == "linux":
        return OSError(number, os.strerror(number))  # in the user's language
    name, message = LINUX_ERRORS.get(number, ("", f"Unknown error {number}"))
    error = OSError(getattr(host_errno, name, 0), message)  # Python selects the class by the host's number
    error.errno, error.args = number, (number, message)
    return error
