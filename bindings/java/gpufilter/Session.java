package gpufilter;

/** The life of a native context and its batch, which are freed when the owner and every user have left. */
final class Session {
    final long handle;
    private int users = 1;
    private boolean closed;

    Session(GpuFilter.Backend backend, Limits limits) {
        NativeLoader.load();
        handle = Native.open(backend.ordinal(), limits.threads, limits.maxPixels, limits.maxMemory);
    }

    /** A stage of earlier work is a user already, and may go on with that work while the session closes. */
    synchronized void enter() {
        if (closed && !Task.isInStageOf(this)) {
            throw new IllegalStateException("this GpuFilter is closed");
        }
        users++;
    }

    synchronized void leave() {
        if (--users == 0) {
            Native.free(handle);
            notifyAll();
        }
    }

    synchronized void close() {
        if (!closed) {
            closed = true;
            leave();
        }
    }

    synchronized void awaitFreed() {
        boolean interrupted = false;
        while (users > 0) {
            try {
                wait();
            } catch (InterruptedException ignored) {
                interrupted = true;
            }
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }
}
