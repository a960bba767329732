/** Survives the faults that a JVM causes on purpose, and then has a real one. */
public class crash_java {
    static String nothing;

    public static void main(String[] arguments) throws Exception {
        try {
            nothing.length();
        } catch (NullPointerException expected) {
            System.out.println("survived");
        }
        var field = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        ((sun.misc.Unsafe) field.get(null)).putAddress(0, 0);
    }
}
