import java.util.stream.IntStream;

/** Compiled code on three threads, with null checks by fault, collections and a stack overflow. */
public class Threads {
    static int recurse(int depth) {
        return recurse(depth + 1) + 1;
    }

    static long work(int rounds) {
        long sum = 0;
        for (int i = 0; i < rounds; i++) {
            int[] box = i % 100_000 == 99_999 ? null : new int[] {i};
            try {
                sum = sum * 31 + box[0];
            } catch (NullPointerException e) {
                sum++;
            }
        }
        System.gc();
        return sum;
    }

    public static void main(String[] arguments) {
        int rounds = Integer.parseInt(arguments[0]);
        System.out.println(IntStream.range(0, 3).parallel().mapToLong(i -> work(rounds + i)).sum());
        try {
            recurse(0);
        } catch (StackOverflowError e) {
            System.out.println("overflow");
        }
    }
}
