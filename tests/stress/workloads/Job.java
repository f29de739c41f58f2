// Does rounds of arithmetic until its input closes, and prints their number and their result.
import java.io.IOException;
import java.io.UncheckedIOException;

public class Job {
    static Integer step(Object value, int index) {
        return ((Integer) value * 31 + index) % 1000003; // steps
    }

    static int work(int value) {
        for (int index = 0; index < 2000; index++) value = step(value, index);
        return value;
    }

    static void awaitEnd() {
        try {
            System.in.readAllBytes();
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    public static void main(String[] args) throws InterruptedException {
        Thread reader = new Thread(Job::awaitEnd);
        reader.start();
        System.out.println("ready");
        int value = 0, rounds = 0;
        for (; reader.isAlive(); rounds++) {
            value = work(value);
            // Compiled, one round would be too brief to be sampled.
            if (rounds % 50 == 0) Thread.sleep(20);
        }
        System.out.println("{\"rounds\": " + rounds + ", \"value\": " + value + "}");
    }
}
