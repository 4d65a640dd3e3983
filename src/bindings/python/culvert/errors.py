"""One exception for each kind of status, whichever library gave it."""

from . import _native, raw


class Error(Exception):
    """A failed call. Its text names the call, the cause and the likely cure."""

    def __init__(self, message: str, status: int = 0, log: str = ""):
        super().__init__(message)
        self.status = status
        #: All that a compiler said, if one was involved.
        self.log = log

    @property
    def name(self) -> str:
        """The status's name, such as "CUDA_ERROR_OUT_OF_MEMORY"."""
        return raw.cul_status_name(self.status)

    @property
    def code(self) -> int:
        """The code as its library returned it, such as a CUresult."""
        return raw.cul_status_code(self.status)

    @property
    def needs_restart(self) -> bool:
        """Whether this process can no longer use CUDA."""
        return raw.cul_status_needs_restart(self.status)


class NotReadyError(Error):
    """The work has not finished, so there is no result to give."""


class TimedOutError(Error, TimeoutError):
    """The time allowed has passed."""

    __init__ = Error.__init__


class InvalidArgumentError(Error, ValueError):
    """An argument is wrong, or out of range."""


class InvalidHandleError(Error):
    """An object has been closed, or is of another kind."""


class InvalidStateError(Error):
    """The call cannot be made now, or on this thread."""


class OutOfMemoryError(Error, MemoryError):
    """Device or host memory cannot be had."""


class OutOfResourcesError(Error):
    """A limit other than memory has been reached."""


class NotFoundError(Error, LookupError):
    """Nothing has that name, or meets those requirements."""


class UnsupportedError(Error):
    """The device, the driver or the build lacks the feature."""


class UnavailableError(Error):
    """There is no usable library, driver or device."""


class NotPermittedError(Error):
    """The process lacks a privilege."""


class CompileError(Error):
    """Device code did not compile or link. `log` has the whole of the reason."""


class InvalidImageError(Error):
    """Compiled code is damaged, or is not for this device."""


class CaptureError(Error):
    """The call cannot be captured, or the capture has failed."""


class DeviceFaultError(Error):
    """A kernel or the hardware faulted."""


class DeviceLostError(Error):
    """The device was reset, closed or removed."""


class SystemCallError(Error):
    """A call to the operating system failed."""


# In the order of cul_error_kind.
_BY_KIND = (
    Error,
    Error,
    NotReadyError,
    TimedOutError,
    InvalidArgumentError,
    InvalidHandleError,
    InvalidStateError,
    OutOfMemoryError,
    OutOfResourcesError,
    NotFoundError,
    UnsupportedError,
    UnavailableError,
    NotPermittedError,
    CompileError,
    InvalidImageError,
    CaptureError,
    DeviceFaultError,
    DeviceLostError,
    SystemCallError,
)


def from_status(status: int, message: str = "", log: str = "") -> Error:
    """The exception for a status. With no message, its text is the status's name."""
    kind = raw.cul_status_kind(status)
    made = _BY_KIND[kind] if kind < len(_BY_KIND) else Error
    return made(message or raw.cul_status_name(status), status, log)


_native.provide(Error=Error, InvalidHandleError=InvalidHandleError, from_status=from_status)
