import java.io.*;
import java.lang.reflect.Method;
import java.util.*;

/** Defines and links each mutant in a separate loader, and prints a line: "ok", or the error. */
public class MutantLoader extends ClassLoader {
    static final Map<String, byte[]> originals = new HashMap<>();

    @Override
    protected Class<?> findClass(String name) throws ClassNotFoundException {
        byte[] bytes = originals.get(name);
        if (bytes == null) throw new ClassNotFoundException(name);
        return defineClass(name, bytes, 0, bytes.length);
    }

    static String defineAndLink(String name, byte[] bytes) {
        Class<?> c;
        try {
            c = new MutantLoader().defineClass(name, bytes, 0, bytes.length);
            c.getFields();  // links it
        } catch (LinkageError | SecurityException e) {
            return e.getClass().getSimpleName() + " " + e.getMessage();
        }
        for (int query = 0; query < 9; query++) {
            try {
                runReflectionQuery(c, query);
            } catch (LinkageError | InternalError | RuntimeException e) {
                // Any result is acceptable, provided that reading the attribute does not crash the VM.
            }
        }
        return "ok";
    }

    static void runReflectionQuery(Class<?> c, int query) {
        switch (query) {
            case 0 -> c.getSimpleName();
            case 1 -> c.getDeclaringClass();
            case 2 -> c.getEnclosingMethod();
            case 3 -> c.getRecordComponents();
            case 4 -> c.getNestHost();
            case 5 -> c.getPermittedSubclasses();
            case 6 -> c.getDeclaredFields();
            case 7 -> c.getGenericSuperclass();
            default -> {
                for (Method method : c.getDeclaredMethods()) method.getParameters();
            }
        }
    }

    /** Takes the file of originals and the file of mutants. Both hold pairs of a name and a class file. */
    public static void main(String[] args) throws IOException {
        for (int file = 0; file < 2; file++) {
            var in = new DataInputStream(new ByteArrayInputStream(new FileInputStream(args[file]).readAllBytes()));
            while (in.available() > 0) {
                String name = in.readUTF();
                byte[] bytes = in.readNBytes(in.readInt());
                if (file == 0) originals.put(name, bytes);
                else System.out.println("result " + defineAndLink(name, bytes).replace('\n', ' ').replace('\r', ' '));
            }
        }
    }
}
