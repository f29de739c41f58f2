// Threads that each do one known thing, until standard input ends.
//
// Usage: java Scenes SCENE...
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;

public class Scenes {
    interface Scene {
        void run() throws Exception;
    }

    static final Object MONITOR = new Object();
    static volatile Object sink;
    static volatile long state = 1;

    static long inner(long x) {
        return x / (x % 7 + 8) + x * 31 + 1; // the hot line
    }

    static long middle(long x) {
        return inner(x) ^ 5;
    }

    // Compiled, the loop has no safepoint inside the two methods.
    static void inlined() {
        for (;;) {
            long x = state;
            for (int i = 0; i < 100_000; i++) x = middle(x);
            state = x;
        }
    }

    static void allocate() {
        Map<String, List<byte[]>> kept = new HashMap<>();
        for (int i = 0; ; i++) {
            List<byte[]> list = kept.computeIfAbsent("key" + i % 5000, key -> new ArrayList<>());
            list.add(new byte[16 + i % 700]);
            if (list.size() > 8) list.clear();
            sink = i % 64 == 0 ? new long[20_000] : list.toArray();
        }
    }

    static void holdAndSleep() throws Exception {
        synchronized (MONITOR) {
            start("blocked on a monitor", Scenes::enterMonitor);
            Thread.sleep(Long.MAX_VALUE);
        }
    }

    static void enterMonitor() {
        synchronized (MONITOR) {
            sink = null;
        }
    }

    static void park() {
        for (;;) LockSupport.park();
    }

    static void accept() throws Exception {
        new ServerSocket(0, 1, InetAddress.getLoopbackAddress()).accept();
    }

    static void mounted() {
        Thread.yield();
        inlined();
    }

    interface Shape {}

    record Circle(int radius) implements Shape {}

    record Square(int side) implements Shape {}

    static Object describe(long serial, Shape shape, double scale, Object label) {
        switch ((int) (serial % 4)) {
            case 0: return shape;
            case 1: return new StringBuilder(label == null ? "none" : "some");
            case 2: return new int[] {(int) scale};
            default:
                try {
                    return label.toString();
                } catch (NullPointerException e) {
                    return null;
                }
        }
    }

    static class Late {
        static Comparable<?> first(List<? extends Comparable<?>> items) {
            return items.get(0);
        }
    }

    static String describeMany() {
        int results = 0;
        for (long i = 0; i < 400; i++) {
            Shape shape = i % 4 == 0 ? new Circle(1) : new Square(2);
            Runnable label = i % 2 == 0 ? Scenes::park : null;
            if (describe(i, shape, 1.5, label) != null) results++;
        }
        return results + " " + Late.first(new ArrayList<>(List.of(7)));
    }

    // Probes move the code of a method, so this is the same only without them.
    static int position(Object argument) {
        return StackWalker.getInstance().walk(frames -> frames.findFirst()).get().getByteCodeIndex();
    }

    static void start(String name, Scene scene) {
        Thread thread = new Thread(() -> {
            try {
                scene.run();
            } catch (Exception e) {
                e.printStackTrace();
            }
        }, name);
        thread.setDaemon(true);
        thread.start();
    }

    // As JMH does, or a program that restarts itself.
    static void startAgain(List<String> options) throws Exception {
        List<String> command = new ArrayList<>(List.of(System.getProperty("java.home") + "/bin/java"));
        command.addAll(options);
        command.addAll(List.of("-cp", System.getProperty("java.class.path"), "Scenes"));
        new ProcessBuilder(command).inheritIO().start().waitFor();
    }

    static void begin(String scene) throws Exception {
        switch (scene) {
            case "inlined" -> start("a thread with a long näme", Scenes::inlined);
            case "allocate" -> start("allocator", Scenes::allocate);
            case "litter" -> start("litterer", () -> {
                for (;;) sink = new byte[20000];
            });
            case "library" -> System.load(System.getProperty("library"));
            case "waits" -> {
                start("sleeping", Scenes::holdAndSleep);
                start("parked", Scenes::park);
                start("accepting", Scenes::accept);
            }
            case "virtual" -> Thread.class.getMethod("startVirtualThread", Runnable.class)
                .invoke(null, (Runnable) Scenes::mounted);
            case "types" -> System.out.println("described " + describeMany());
            case "position" -> System.out.println("position " + position(scene));
            case "again" -> {
                startAgain(ManagementFactory.getRuntimeMXBean().getInputArguments());
                startAgain(List.of(ProcessHandle.current().info().arguments().get()[0]));
            }
            case "typed" -> start("typed", () -> {
                for (;;) sink = describeMany();
            });
            default -> throw new IllegalArgumentException(scene);
        }
    }

    public static void main(String[] args) throws Exception {
        for (String scene : args) begin(scene);
        System.out.println("ready");
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String scene; (scene = input.readLine()) != null; ) begin(scene);
    }
}
