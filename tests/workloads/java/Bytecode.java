// Holds methods with every kind of instruction on one stack, once HotSpot has quickened them.
//
// It prints "ready", and after each line of input leaves them all and enters them again.
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.List;
import java.util.function.IntSupplier;

public class Bytecode {
    static final BufferedReader INPUT = new BufferedReader(new InputStreamReader(System.in));
    static boolean waits;
    static long counter;
    int whole;
    float single;
    boolean flag;
    char[] letters = {'a', 'b'};

    final Object fields(Object result) throws Throwable {
        int index = 0, low = 1, high = 1;
        whole += letters[low] + low + high + (int) single;
        flag = whole > index;
        counter++;
        return constants(String.valueOf(result));
    }

    @Deprecated
    <T> Object constants(T text) throws Throwable {
        Object[] all = {100000, -129, 1.5f, 1e10f, 5L << 40, 1e-5, 100.0, Double.NaN, int[].class,
                        "", "tab\t'é\"😀\0", new long[2][3], new byte[1], (String) text};
        return switches(all.length, all[9] instanceof String ? "b" : null);
    }

    Object switches(int number, String word) throws Throwable {
        switch (number) {
            case -1: return null;
            case 0: number += 1000;
            case 2: break;
            default: number--;
        }
        switch (word) {
            case "a": return word;
            case "something longer": return "x" + number;
            default: return handlers(List.of(word));
        }
    }

    Object handlers(List<String> words) throws Throwable {
        try {
            synchronized (words) {
                return Integer.parseInt(words.get(0));
            }
        } catch (NumberFormatException | IndexOutOfBoundsException e) {
            MethodType type = MethodType.methodType(int.class, int.class);
            MethodHandle handle = MethodHandles.lookup().findStatic(Bytecode.class, "overload", type);
            return (int) handle.invokeExact(1); // calls
        } finally {
            flag = false;
        }
    }

    static int overload(int n) { return overload((long) n); } static int overload(long n) { return lambdas(); }

    static int lambdas() {
        IntSupplier supplier = () -> {
            try {
                if (waits) System.out.println("ready");
                if (waits && INPUT.readLine() == null) System.exit(0);
                return 0;
            } catch (IOException e) {
                throw new IllegalStateException(e);
            }
        };
        return supplier.getAsInt();
    }

    public static void main(String[] args) throws Throwable {
        for (int round = 0;; round++) {
            waits = round >= 20;
            new Bytecode().fields(round);
        }
    }
}
