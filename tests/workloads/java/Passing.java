// Spins in a method that is inlined, then waits in a class, and then unloads that.
//
// It prints "ready", "visiting" and "unloaded", and goes on from each after a line of input.
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.ref.WeakReference;
import java.net.URL;
import java.net.URLClassLoader;

public class Passing {
    static long state = 1;

    public static class Guest implements Runnable {
        public void run() {
            System.out.println("visiting");
            try {
                System.in.read();
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }

    static long mix(long x) {
        x ^= x << 13;
        x ^= x >>> 7;
        return x ^ x << 17;
    }

    static void spin() {
        long x = state;
        for (int i = 0; i < 1_000_000; i++) x = mix(x);
        state = x;
    }

    static WeakReference<ClassLoader> visit() throws Exception {
        URL[] path = {Passing.class.getProtectionDomain().getCodeSource().getLocation()};
        try (URLClassLoader loader = new URLClassLoader(path, null)) {
            ((Runnable) loader.loadClass("Passing$Guest").getConstructor().newInstance()).run();
            return new WeakReference<>(loader);
        }
    }

    public static void main(String[] args) throws Exception {
        System.out.println("ready");
        while (System.in.available() == 0) spin();
        System.in.read();
        WeakReference<ClassLoader> loader = visit();
        while (!loader.refersTo(null)) System.gc();
        System.gc();
        System.out.println("unloaded");
        System.in.read();
    }
}
