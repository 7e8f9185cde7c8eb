import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.lang.reflect.Field;
import java.util.List;
import sun.misc.Unsafe;

/** Uses each mechanism that docs/mechanisms.md shows and that the other examples lack. */
public class Mechanisms {
    static final long LIMIT = 100L;
    static int count = 1;

    interface Named {
        default String getName() {
            return "unnamed";
        }
    }

    static class Item implements Named {
        boolean isOpen;
        volatile long total;
        double price;
        Item next;
    }

    static class Finalized {
        @Override
        @SuppressWarnings("removal")
        protected void finalize() {
            count++;
        }
    }

    static class Broken {
        static int value = 1 / (count - count);
    }

    /** Defines a class that javac would not write, in the class file version that it is given. */
    static class OldLoader extends ClassLoader {
        private final int version;

        OldLoader(int version) {
            this.version = version;
        }

        @Override
        protected Class<?> findClass(String name) throws ClassNotFoundException {
            try {
                byte[] bytes = writeClassFile(name);
                return defineClass(name, bytes, 0, bytes.length);
            } catch (IOException error) {
                throw new ClassNotFoundException(name, error);
            }
        }

        private byte[] writeClassFile(String name) throws IOException {
            ByteArrayOutputStream bytes = new ByteArrayOutputStream();
            DataOutputStream out = new DataOutputStream(bytes);
            writeShorts(out, 0xCAFE, 0xBABE, 0, version, 15);
            String[] symbols = {name, "java/lang/Object", "java/lang/String", "<clinit>", "()V", "Code", "Custom",
                "serialVersionUID", "J"};
            for (String symbol : symbols) { // #1 to #9
                out.writeByte(1);
                out.writeUTF(symbol);
            }
            out.write(new byte[] {7, 0, 1, 7, 0, 2, 7, 0, 3}); // #10 to #12: three classes
            out.write(new byte[] {12, 0, 8, 0, 9, 9, 0, 12, 0, 13}); // #14: a private field of String
            writeShorts(out, 0x21, 10, 11, 0, 0, 1); // public class, with one method
            writeShorts(out, 0, 4, 5, 2); // <clinit> without ACC_STATIC, with two attributes
            writeShorts(out, 7, 0, 0); // one that no VM knows
            writeShorts(out, 6, 0, 23, 2, 1, 0, 11); // Code: jsr 8, getstatic #14, pop2, return, astore_0, ret 0
            out.write(new byte[] {(byte) 168, 0, 8, (byte) 178, 0, 14, 88, (byte) 177, 75, (byte) 169, 0});
            writeShorts(out, 0, 0, 0);
            return bytes.toByteArray();
        }

        private static void writeShorts(DataOutputStream out, int... values) throws IOException {
            for (int value : values) {
                out.writeShort(value);
            }
        }
    }

    @Deprecated
    static <T> int parse(List<T> items, String text) throws NumberFormatException {
        try {
            return items.size() + Integer.parseInt(text);
        } catch (NumberFormatException error) {
            return -1;
        }
    }

    static String classify(int number) {
        switch (number) {
            case 1: return "one";
            case 1000: return "thousand";
            default: return "other";
        }
    }

    static int invokeHandle() throws Throwable {
        return (int) java.lang.invoke.MethodHandles.constant(int.class, 7).invokeExact();
    }

    static void fill(Item item) {
        item.isOpen = true;
        item.total += 1L << 40;
        item.price += 0.5;
        item.next = item;
    }

    public static void main(String[] args) throws Exception {
        Item item = new Item();
        for (int pass = 0; pass < 2; pass++) {
            fill(item);
        }
        count += 1000 + parse(List.of(), item.getName()) + classify(1).length();
        int widened = 0;
        widened += 1000;
        new Finalized();
        for (int attempt = 0; attempt < 2; attempt++) {
            try {
                count += Broken.value;
            } catch (LinkageError error) {
                System.out.println(error.getClass().getName());
            }
        }
        for (int version : new int[] {49, 51}) {
            try {
                Class.forName("Old", true, new OldLoader(version));
            } catch (LinkageError error) {
                System.out.println(error.getClass().getName());
            }
        }
        Field field = Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        ((Unsafe) field.get(null)).allocateInstance(Item.class);
    }
}
