// Rings up the same basket until standard input ends, and then prints its total.
package shop;

import java.util.ArrayList;
import java.util.List;

public class Till {
    enum Unit { PIECE, KILO }

    record Item(String name, int cents, Unit unit) {}

    static final int LIMIT = 500;
    static volatile boolean open = true;
    static volatile boolean fails;
    static int rounds;

    final List<Item> items = new ArrayList<>();
    final int[] discounts = {5, 10, 15};
    double rate = 0.5;

    int price(Item item, int position) {
        int cents = item.cents(); // first in price
        int discount = discounts[position]; // second in price
        return cents - discount; // last in price
    }

    synchronized int total() {
        int sum = 0;
        for (int i = 0; i < items.size(); i++) {
            Item item = items.get(i);
            int cents = price(item, i); // calls price
            sum += cents; // adds
        }
        items.forEach(item -> { // calls back
            rounds++; // is called back
        });
        return sum; // returns the total
    }

    static void check(int total) {
        try {
            if (fails) throw new IllegalStateException("wrong total " + total); // throws
        } catch (IllegalStateException e) { // catches
            fails = false;
        }
    }

    static void spin() {
        for (;;) rounds += 0;
    }

    static class Receipt {
        static String print(int total) {
            return "total " + total; // is loaded late
        }
    }

    static void awaitEnd() {
        try {
            System.in.readAllBytes();
        } catch (java.io.IOException e) {
            throw new java.io.UncheckedIOException(e);
        }
        open = false;
    }

    static void serve(Till till) {
        int total;
        do {
            total = till.total(); // calls total
            check(total);
            java.util.concurrent.locks.LockSupport.parkNanos(2_000_000);
        } while (open);
        System.out.println(Receipt.print(till.total()));
    }

    public static void main(String[] args) throws Exception {
        Till till = new Till();
        till.items.add(new Item("tea", 300, Unit.PIECE));
        till.items.add(new Item("rice \"é😀\"", 200, Unit.KILO));
        till.items.add(new Item("salt", 100, Unit.KILO));
        new Thread(Till::awaitEnd, "door").start();
        System.out.println("ready");
        Runnable work = () -> serve(till);
        if (args.length == 0) work.run();
        else ((Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, work)).join();
    }
}
