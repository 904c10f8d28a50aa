"""The bytes that a Dask client has received, as Linux counts them on its sockets."""

import socket
import struct

BYTES_RECEIVED_AT = 128  # in Linux's struct tcp_info


def bytes_received(client):
    """Call it between jobs, when no connection is in use."""
    comms = [client.scheduler_comm.comm, *(comm for pool in list(client.rpc.available.values()) for comm in list(pool))]
    infos = (comm.stream.socket.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 256) for comm in comms)
    return sum(struct.unpack_from("Q", info, BYTES_RECEIVED_AT)[0] for info in infos)
