// Values of each kind, nested blocks, calls and an exception.
public class Shapes {
    record Point(int x, long y) {}

    static int made;

    static int depth(int n) {
        if (n == 0) return 0;
        return 1 + depth(n - 1);
    }

    static Point move(Point from, int by) {
        made++;
        return new Point(from.x() + by, from.y());
    }

    static void fail() {
        throw new IllegalArgumentException();
    }

    public static void main(String[] args) {
        byte small = -3;
        char letter = 'é';
        float third = 1 / 3f;
        double[] sides = {1.5, -2e10};
        boolean flag = true;
        String name = "a square";
        Object nothing = null;
        Integer boxed = 7;
        Point point = new Point(1, 1L << 40);
        for (int i = 4; i < 5; i++) {
            Point moved = move(point, i);
            point = moved;
        }
        int deep = depth(3);
        try {
            fail();
        } catch (IllegalArgumentException e) {
            deep++;
        }
        System.out.println(deep + " " + made);
    }
}
