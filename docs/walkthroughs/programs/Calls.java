/** One method, reached through the vtable and then through the itable. */
public class Calls {
    interface Shape {
        int area();
    }

    static class Rectangle implements Shape {
        int width = 2, height = 3;

        public int area() { return width * height; }
    }

    static class Square extends Rectangle {
        @Override
        public int area() { return width * width; }
    }

    public static void main(String[] args) {
        Rectangle rectangle = new Square();
        Shape shape = rectangle;
        for (int pass = 0; pass < 2; pass++) {
            System.out.println(rectangle.area()); // invokevirtual
            System.out.println(shape.area());     // invokeinterface
        }
    }
}
