/** The life cycle of classes: each line of main makes the VM load, link or initialise something. */
public class Shapes {
    interface Shape {
        double area();
    }

    static class Rectangle implements Shape {
        static int made = 0;
        final double width, height;

        Rectangle(double width, double height) {
            this.width = width;
            this.height = height;
            made++;
        }

        public double area() {
            return width * height;
        }
    }

    static class Square extends Rectangle {
        static final int SIDES = 4;

        Square(double side) {
            super(side, side);
        }
    }

    static class Plugin {
        static {
            System.out.println("Plugin is initialised");
        }
    }

    public static void main(String[] args) throws Exception {
        Rectangle square = new Square(3); // the verifier must load both classes to accept this
        System.out.println(square.area());
        Class.forName("Shapes$Plugin");
    }
}
