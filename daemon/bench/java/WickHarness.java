import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.lang.management.CompilationMXBean;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;

/**
 * Times run() of a Java file; ../internal.h describes the arguments and reports. WickBuilder puts it
 * into the file's package, and replaces the two comments in capitals with code. It has no lambda and
 * no + of strings in an iteration, whose first use would keep the JIT busy. An import hides a class of
 * the same name in the package, so there is none that a benchmark might be named after.
 */
final class WickHarness {
    private static final int ANSWER_SIZE = 20;
    private static final int REHEARSALS = 20_000;

    private static FileOutputStream reports, bell;
    private static FileInputStream answers;
    private static String metric;
    private static boolean countsCpu;
    private static CompilationMXBean compiler;
    private static Object instance;

    // No JIT drops a write to these, nor therefore the work for it.
    private static volatile long wholeResult;
    private static volatile double realResult;
    private static volatile Object otherResult;

    private static void consume(long result) {
        wholeResult = result;
    }

    private static void consume(double result) {
        realResult = result;
    }

    private static void consume(boolean result) {
        wholeResult = result ? 1 : 0;
    }

    private static void consume(Object result) throws Exception {
        otherResult = result instanceof java.util.concurrent.Future<?> future ? timedWait(future) : result;
    }

    private static Object timedWait(java.util.concurrent.Future<?> future) throws Exception {
        return future.get();
    }

    private static void tell(String kind, Object text) throws IOException {
        String line = kind.concat(" ").concat(text.toString().replace('\n', ' ')).concat("\n");
        reports.write(line.getBytes(StandardCharsets.UTF_8));
    }

    private static long ask(String kind, Object text) throws IOException {
        tell(kind, text);
        bell.write('.');
        byte[] digits = new byte[ANSWER_SIZE];
        answers.read(digits);
        return Long.parseLong(new String(digits, StandardCharsets.US_ASCII));
    }

    private static void end(String kind, String reason) throws IOException {
        tell(kind, reason);
        System.exit(1);
    }

    /** The JVM's own count of its CPU time moves in steps of 10 ms. */
    private static long counter() throws IOException {
        if (compiler != null) return compiler.getTotalCompilationTime() * 1_000_000;
        return countsCpu ? ask("read", "") : System.nanoTime();
    }

    private static long timed() throws Throwable {
        counter(); // brings its code back into the processor's caches
        long start = counter();
        /* CALL */
        return counter() - start;
    }

    private static void iterate(String count) throws Throwable {
        for (int left = Integer.parseInt(count); left > 0; left--) {
            long value = timed();
            if (otherResult instanceof java.util.stream.BaseStream) {
                end("failed", "run() returns a stream, whose work would not be timed; consume it");
            }
            otherResult = null;
            tell("value", metric.equals("max-rss") ? ask("read", "") : value);
        }
    }

    private static void announce(String kind, String profiled) throws IOException {
        if (profiled.equals("1")) ask(kind, System.nanoTime());
        else tell(kind, System.nanoTime());
    }

    private static void initialise(Class<?> type) throws ClassNotFoundException {
        Class.forName(type.getName());
    }

    private static void load() throws Throwable {
        long start = System.nanoTime();
        /* LOAD */
        tell("loaded", System.nanoTime() - start);
    }

    private static void prepare() throws IOException {
        boolean hasJit = !System.getProperty("java.vm.info", "").contains("interpreted mode")
                && !Boolean.getBoolean("wick.interprets");
        String pid = Long.toString(ProcessHandle.current().pid());
        tell("runtime", String.join(" ", pid, hasJit ? "on" : "off", "Java", System.getProperty("java.version")));
        countsCpu = metric.equals("cpu-time");
        // Otherwise the JVM would set about compiling the clock in some iteration's time.
        for (int i = 0; i < REHEARSALS && !countsCpu; i++) counter();
        if (metric.equals("partial-evaluation-time")) end("refused", "only a Truffle runtime has that phase");
        if (!metric.equals("compilation-time")) return;
        compiler = ManagementFactory.getCompilationMXBean();
        if (compiler == null || !compiler.isCompilationTimeMonitoringSupported() || counter() == 0) {
            end("refused", "this JVM's JIT is turned off, or does not count its time");
        }
    }

    public static void main(String[] arguments) throws IOException {
        reports = new FileOutputStream(arguments[0].concat("/reports"), true);
        bell = new FileOutputStream(arguments[0].concat("/bell"));
        answers = new FileInputStream(arguments[0].concat("/answers"));
        metric = arguments[2];
        String warmup = arguments[4], iterations = arguments[5], profiled = arguments[6];
        prepare();
        String doing = "loading";
        try {
            load();
            doing = "run()";
            iterate(warmup);
            announce("warm", profiled);
            iterate(iterations);
            announce("done", profiled);
        } catch (Throwable thrown) {
            boolean isWrapped = thrown instanceof ExceptionInInitializerError && thrown.getCause() != null;
            Throwable error = isWrapped ? thrown.getCause() : thrown;
            error.setStackTrace(java.util.Arrays.stream(error.getStackTrace())
                    .filter(frame -> !frame.getClassName().equals(WickHarness.class.getName()))
                    .toArray(StackTraceElement[]::new));
            error.printStackTrace();
            end("failed", doing + " threw " + error);
        }
        System.exit(0);
    }
}
