"""What makes numbers fast: the kernel decorator, vector lanes, threads and small networks."""
