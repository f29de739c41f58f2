/** Prints how many threads its own group has, as a job does that waits for the others to end. */
public class Alone {
    public static void main(String[] arguments) {
        System.out.println(Thread.activeCount());
    }
}
