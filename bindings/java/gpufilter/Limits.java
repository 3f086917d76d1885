package gpufilter;

/** What one {@link GpuFilter} may use, over all its calls. It is immutable: each method returns a changed copy. */
public final class Limits {
    // 0 is the library's default.
    final long maxPixels;
    final long maxMemory;
    final int threads;
    final boolean refuseFiles;

    /** Makes the defaults. */
    public Limits() {
        this(0, 0, 0, false);
    }

    private Limits(long maxPixels, long maxMemory, int threads, boolean refuseFiles) {
        this.maxPixels = maxPixels;
        this.maxMemory = maxMemory;
        this.threads = threads;
        this.refuseFiles = refuseFiles;
    }

    /**
     * Refuses larger images before they are decoded, with {@link GpuFilterException.Limit}.
     *
     * @param pixels the most in a source or after any step; by default 4,000,000,000
     * @return the changed copy
     */
    public Limits maxPixels(long pixels) {
        requirePositive(pixels, "maxPixels");
        return new Limits(pixels, maxMemory, threads, refuseFiles);
    }

    /**
     * Bounds the native memory of the images being worked on. Others wait, and one that can never fit fails with
     * {@link GpuFilterException.Limit}. The copies of files in the queue come on top.
     *
     * @param bytes the most at once; by default half of what is available
     * @return the changed copy
     */
    public Limits maxMemory(long bytes) {
        requirePositive(bytes, "maxMemory");
        return new Limits(maxPixels, bytes, threads, refuseFiles);
    }

    /**
     * Sets how many threads the library works on.
     *
     * @param count by default, the CPUs that affinity and container quotas allow
     * @return the changed copy
     */
    public Limits threads(int count) {
        requirePositive(count, "threads");
        return new Limits(maxPixels, maxMemory, count, refuseFiles);
    }

    /**
     * Stops every chain from reading a file with {@code @FILE}, even in the {@code run} methods, and whatever
     * {@link Options#allowFiles} says.
     *
     * @param refuse by default false
     * @return the changed copy
     */
    public Limits refuseFiles(boolean refuse) {
        return new Limits(maxPixels, maxMemory, threads, refuse);
    }

    private static void requirePositive(long value, String name) {
        if (value <= 0) {
            throw new IllegalArgumentException(name + " must be positive, not " + value);
        }
    }
}
