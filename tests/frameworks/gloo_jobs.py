"""Runs a function on each rank of a gloo group, over loopback alone."""

import multiprocessing
import os
import pickle
import socket
import tempfile
from pathlib import Path

import torch.distributed as dist

# The ranks are forks of one server, because importing these takes seconds.
processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload(["pytest", "torch", "torchmetrics", "lightning", "ignite.metrics"])


def run_rank(folder, port, rank, size, backend, env, work, args):
    as_under_torchrun = {
        **dict.fromkeys(["RANK", "LOCAL_RANK"], str(rank)),
        **dict.fromkeys(["WORLD_SIZE", "LOCAL_WORLD_SIZE"], str(size)),
        **{"GROUP_RANK": "0", "TORCHELASTIC_RUN_ID": "test"},
    }
    os.environ.update(as_under_torchrun, GLOO_SOCKET_IFNAME="lo", METRIKOS_TIMEOUT="120", **env)
    store = (
        dist.TCPStore("127.0.0.1", port) if port else dist.FileStore(str(folder / "store"), size)
    )
    dist.init_process_group(backend, store=store, rank=rank, world_size=size)
    (folder / str(rank)).write_bytes(pickle.dumps(work(*args)))
    if dist.is_initialized():
        dist.barrier()
        dist.destroy_process_group()


def tcp_store():
    """Left to itself, it would listen on every interface."""
    listener = socket.create_server(("127.0.0.1", 0))
    address = listener.getsockname()
    return dist.TCPStore(*address, is_master=True, master_listen_fd=listener.detach())


def on_ranks(size, work, *args, store=None, backend="gloo", **env):
    """What `work` returns on each rank. Without a store, they meet in a file."""
    port = store and store.port
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        ranks = [
            processes.Process(
                target=run_rank, args=(folder, port, rank, size, backend, env, work, args)
            )
            for rank in range(size)
        ]
        try:
            for rank in ranks:
                rank.start()
            for rank in ranks:
                rank.join(300)
                assert rank.exitcode == 0
        finally:
            for rank in ranks:
                if rank.is_alive():
                    rank.kill()
        return [pickle.loads((folder / str(rank)).read_bytes()) for rank in range(size)]
