"""The order of the tests, and which of them one process runs."""

from xdist.scheduler import LoadFileScheduling

# The tests of each of these folders share a stack, which a second process would have to start again.
_SHARE_A_STACK = ("tests/gateway/", "tests/kubernetes/", "tests/runner/", "tests/archive/")
# These go first, so that the run ends on short files and no core stands idle.
_LONG = (
    *_SHARE_A_STACK,
    "tests/core/test_kernel_bounds.py",
    "tests/chaos/",
    "tests/local/",
    "tests/docs/",
    "tests/allocator/",
    "tests/projector/",
    "tests/client/",
    "tests/applying/",
    "tests/accounts/",
    "tests/benchmarks/",
    "tests/core/",
)


def rank(test_id):
    return next((at for at, start in enumerate(_LONG) if test_id.startswith(start)), len(_LONG))


class ByStack(LoadFileScheduling):
    def _split_scope(self, nodeid):
        return next((folder for folder in _SHARE_A_STACK if nodeid.startswith(folder)), super()._split_scope(nodeid))
