"""Content hashes. They name stored files, so the algorithm is part of the stored formats."""

import hashlib
import json

import numpy as np


def compute_hash(*parts: object) -> str:
    """Return 20 hex digits of the SHA-256 of `parts`: arrays, bytes or JSON-serializable values."""
    hasher = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            hasher.update(f"{part.dtype}{part.shape}".encode())
            hasher.update(np.ascontiguousarray(part).ravel().data)
        else:
            data = part if isinstance(part, bytes) else json.dumps(part, sort_keys=True).encode()
            hasher.update(b"%d:%b" % (len(data), data))
    return hasher.hexdigest()[:20]
