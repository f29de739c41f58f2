/** Counts the primes up to 600,000. */
public class Sieve {
    static int countPrimes(int limit) {
        boolean[] isComposite = new boolean[limit + 1];
        int count = 0;
        for (int number = 2; number <= limit; number++) {
            if (isComposite[number]) continue;
            count++;
            for (long multiple = (long) number * number; multiple <= limit; multiple += number) {
                isComposite[(int) multiple] = true;
            }
        }
        return count;
    }

    public static int run() {
        int count = countPrimes(600_000);
        if (count != 49_098) throw new AssertionError("counted " + count + " primes");
        return count;
    }
}
