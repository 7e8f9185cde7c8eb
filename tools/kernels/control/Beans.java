import java.lang.reflect.Field;
import java.lang.reflect.Proxy;
import java.util.function.IntUnaryOperator;

/** Reflection: copying an object field by field, and calls through a dynamic proxy. */
public class Beans extends Kernel {
    static final class Person {
        String name = "Ada";
        int age;
        double height = 1.7;
    }

    @Override
    long run(int steps) {
        IntUnaryOperator target = age -> age + 1;
        IntUnaryOperator proxy = (IntUnaryOperator) Proxy.newProxyInstance(getClass().getClassLoader(),
                new Class<?>[] {IntUnaryOperator.class}, (self, method, arguments) -> method.invoke(target, arguments));
        Person person = new Person();
        try {
            Field[] fields = Person.class.getDeclaredFields();
            for (int i = 0; i < steps / 150; i++) {
                Person copy = new Person();
                for (Field field : fields) {
                    field.set(copy, field.get(person));
                }
                copy.age = proxy.applyAsInt(copy.age);
                person = copy;
            }
        } catch (IllegalAccessException e) {
            throw new AssertionError(e);
        }
        return person.age;
    }

    public static void main(String[] args) {
        new Beans().measure(args);
    }
}
