/** Finds the 27th Fibonacci number by recursion. */
public class Fibonacci {
    static int fibonacci(int n) {
        return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
    }

    public static int run() {
        int number = fibonacci(27);
        if (number != 196_418) throw new AssertionError("found " + number);
        return number;
    }
}
