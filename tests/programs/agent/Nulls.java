// The JVM turns null checks, safepoints and stack overflow into SIGSEGV.
public class Nulls {
    static int length(String text) { return text.length(); }
    static int recurse(int depth) { return recurse(depth + 1) + 1; }

    public static void main(String[] arguments) {
        int caught = 0;
        for (int i = 1; i <= 2_000_000; i++) {
            try { length(i % 100_000 == 0 ? null : "text"); } catch (NullPointerException error) { caught++; }
        }
        try { recurse(0); } catch (StackOverflowError error) { caught++; }
        System.out.println("caught " + caught);
    }
}
