// Two threads in compiled loops until `turning` is cleared. Then one throws.
package shop;

public class Mill {
    static volatile boolean turning = true;
    static volatile long turns;

    static long grind(long grain) {
        for (int i = 0; i < 1000; i++) grain = grain * 31 + i; // grinds
        return grain;
    }

    static long grindMuch() {
        long flour = 0;
        for (int i = 0; i < 200_000; i++) flour += grind(i);
        return flour;
    }

    static void turn(int[] sacks) {
        long flour = 0;
        while (turning) {
            flour += grind(turns++); // turns
            if (sacks[0] > 0) {
                flour = grindMuch(); // grinds much
                sacks[0] = 0; // has ground much
            }
        }
    }

    public static void main(String[] args) throws Exception {
        Thread other = new Thread(() -> turn(new int[1]), "other"); // first in main
        other.start();
        System.out.println("ready");
        Thread.currentThread().interrupt();
        turn(new int[1]);
        System.out.println("interrupted " + Thread.interrupted());
        other.join();
        throw new IllegalStateException("stopped"); // is not caught
    }
}
