package gpufilter;

import static java.nio.charset.StandardCharsets.UTF_8;

/** A failure in the library. Each status that a caller may act on has a type of its own. */
public class GpuFilterException extends RuntimeException {
    private static final long serialVersionUID = 1;

    /** The gpufilter_status, as gpufilter.h numbers it. */
    public final int status;

    GpuFilterException(int status, String message) {
        super(message);
        this.status = status;
    }

    /** Called by the native side. A message may quote any bytes, so it does not cross as a JNI string. */
    static GpuFilterException of(int status, byte[] text) {
        String message = new String(text, UTF_8);
        if (status != 1) { // which quotes the caller
            message = message.replace("--max-pixels", "Limits.maxPixels").replace("--max-memory", "Limits.maxMemory")
                    .replaceAll("--(salvage|format|quality|lossless|pages)\\b", "Options.$1");
        }
        return switch (status) {
            case 1 -> new BadArgument(status, message);
            case 2, 3 -> new BadFile(status, message);
            case 5 -> new Limit(status, message);
            case 7 -> new NoGpu(status, message);
            case 8 -> new NoGpuMemory(status, message);
            case 10 -> new Timeout(status, message);
            default -> new GpuFilterException(status, message);
        };
    }

    /** A chain, a format or an image is not valid. */
    public static final class BadArgument extends GpuFilterException {
        private static final long serialVersionUID = 1;

        BadArgument(int status, String message) {
            super(status, message);
        }
    }

    /** The bytes are damaged, or in a format that cannot be read. */
    public static final class BadFile extends GpuFilterException {
        private static final long serialVersionUID = 1;

        BadFile(int status, String message) {
            super(status, message);
        }
    }

    /** The image is too large. */
    public static final class Limit extends GpuFilterException {
        private static final long serialVersionUID = 1;

        Limit(int status, String message) {
            super(status, message);
        }
    }

    /** The GPU backend was asked for, and there is none. */
    public static final class NoGpu extends GpuFilterException {
        private static final long serialVersionUID = 1;

        NoGpu(int status, String message) {
            super(status, message);
        }
    }

    /** The GPU is out of memory. */
    public static final class NoGpuMemory extends GpuFilterException {
        private static final long serialVersionUID = 1;

        NoGpuMemory(int status, String message) {
            super(status, message);
        }
    }

    /** The work outlasted its timeout, or the GPU did not answer. */
    public static final class Timeout extends GpuFilterException {
        private static final long serialVersionUID = 1;

        Timeout(int status, String message) {
            super(status, message);
        }
    }
}
