// Steady work with many small calls and objects. Each line of input is a time in seconds, and is
// answered with the work done then for each second of the whole process's CPU time.
import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

public class Steady {
    record Order(String customer, int amount) {}

    static volatile long work;
    static volatile Object sink;

    static Order parse(String line) {
        int comma = line.indexOf(',');
        return new Order(line.substring(0, comma), Integer.parseInt(line.substring(comma + 1)));
    }

    static Map<String, Integer> totals(List<Order> orders) {
        Map<String, Integer> totals = new TreeMap<>();
        for (Order order : orders) totals.merge(order.customer(), order.amount(), Integer::sum);
        return totals;
    }

    static void round() {
        List<Order> orders = new ArrayList<>();
        for (int i = 0; i < 200; i++) orders.add(parse("customer" + i % 37 + "," + i * 7919 % 1000));
        orders.sort(Comparator.comparingInt(Order::amount));
        sink = totals(orders);
    }

    // The JDK's own figure for a process counts in hundredths of a second.
    static long cpuNanos(String inName) throws IOException {
        long total = 0;
        for (File task : new File("/proc/self/task").listFiles()) {
            try {
                if (!Files.readString(new File(task, "comm").toPath()).contains(inName)) continue;
                total += Long.parseLong(Files.readString(new File(task, "schedstat").toPath()).split(" ")[0]);
            } catch (IOException e) {
                if (task.exists()) throw e;
            }
        }
        return total;
    }

    public static void main(String[] args) throws Exception {
        Thread worker = new Thread(() -> {
            for (;; work++) round();
        }, "worker");
        worker.setDaemon(true);
        worker.start();
        System.out.println("ready");
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; ) {
            long compiled0 = cpuNanos("Compiler");
            long cpu0 = cpuNanos(""), work0 = work, wall0 = System.nanoTime();
            Thread.sleep((long) (1000 * Double.parseDouble(line)));
            long cpu = cpuNanos("") - cpu0, done = work - work0, wall = System.nanoTime() - wall0;
            System.out.println("{\"rate\": " + 1e9 * done / cpu + ", \"running\": " + 1.0 * cpu / wall
                + ", \"compiling\": " + (cpuNanos("Compiler") - compiled0 > cpu / 100) + "}");
        }
    }
}
