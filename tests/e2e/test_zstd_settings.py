"""A libzstd without threads would give packages other bytes."""

from fixtures import downloads
from tests.tools import run

# 400 is ZSTD_c_nbWorkers, and 40 the error "unsupported parameter".
WITHOUT_THREADS = """
#include <stddef.h>
size_t ZSTD_CCtx_setParameter(void *context, int parameter, int value)
{
    return parameter == 400 && value ? (size_t)-40 : 0;
}
"""


def test_a_libzstd_without_threads_is_refused(own_repo, tmp_path):
    run("cc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "zstd.so", input=WITHOUT_THREADS)
    before = own_repo.pool()
    preload = {"LD_PRELOAD": str(tmp_path / "zstd.so")}
    answer = own_repo.add(downloads.nccl("2.29.3"), env=preload, status=1)
    assert "zstd cannot use threads" in answer.stderr and own_repo.pool() == before
